(import (scheme base) (scheme file) (scheme process-context) (scheme read) (scheme time)
        (scheme write) (srfi 64))

(test-begin "ports and the system")

(define (all-read reader port)
  (let ((item (reader port)))
    (if (eof-object? item) '() (cons item (all-read reader port)))))

(test-equal '("a" "b" "" "c" "d") (all-read read-line (open-input-string "a\r\nb\n\nc\rd")))
(test-equal '("ab" "c") (all-read (lambda (port) (read-string 2 port)) (open-input-string "abc")))
(test-equal '(a (b) c) (all-read read (open-input-string "a #!fold-case (B) C ; end")))
(test-equal '(#t #\a #\a)
  (let* ((port (open-input-string "a")) (ready (char-ready? port)) (seen (peek-char port)))
    (list ready seen (read-char port))))
(test-error read-error? (read (open-input-string ")")))

(test-equal "\"a\"a#\\abcd\n(#0=(1) #0#)((1) (1))"
  (let ((port (open-output-string)) (shared (let ((part (list 1))) (list part part))))
    (write "a" port) (display "a" port) (write #\a port) (write-char #\b port)
    (write-string "abcde" port 2 4) (newline port) (write-shared shared port) (write-simple shared port)
    (get-output-string port)))

(test-equal #u8(1 3 4)
  (let ((port (open-output-bytevector)))
    (write-u8 1 port)
    (write-bytevector #u8(2 3 4) port 1)
    (get-output-bytevector port)))

(let ((port (open-input-bytevector #u8(1 2 3 4)))
      (buffer (make-bytevector 3 0)))
  (test-equal '(#t #f #t #f)
    (map (lambda (kind?) (kind? port)) (list input-port? output-port? binary-port? textual-port?)))
  (test-equal 1 (peek-u8 port))
  (test-equal 1 (read-u8 port))
  (test-equal #u8(2 3) (read-bytevector 2 port))
  (test-equal 1 (read-bytevector! buffer port 1))
  (test-equal #u8(0 4 0) buffer)
  (test-assert (eof-object? (read-bytevector 1 port)))
  (close-input-port port)
  (test-assert (not (input-port-open? port)))
  (test-error (read-u8 port)))

;; Long enough that data and lines straddle the chunks in which a file is read.
(define rows (make-list 6000 '(λ "two\nlines" 1/2)))
(with-output-to-file "data"
  (lambda () (display "(") (for-each (lambda (row) (write row) (newline)) rows) (display ") end")))
(test-assert (equal? (list rows 'end) (call-with-input-file "data" (lambda (port) (all-read read port)))))
(test-equal 6001 (length (call-with-input-file "data" (lambda (port) (all-read read-line port)))))
(test-equal "((λ" (with-input-from-file "data" (lambda () (read-string 3))))

(call-with-port (open-binary-output-file "data") (lambda (port) (write-bytevector #u8(239 187 191 65) port)))
(test-equal 239 (call-with-port (open-binary-input-file "data") read-u8))
(test-equal #\A (call-with-input-file "data" read-char))
(delete-file "data")
(test-assert (not (file-exists? "data")))
(test-error file-error? (delete-file "data"))
(test-error file-error? (open-input-file "."))

(test-equal '("λ" #f) (map get-environment-variable '("SUITE_VARIABLE" "NO_SUCH_VARIABLE")))
(test-equal '("SUITE_VARIABLE" . "λ") (assoc "SUITE_VARIABLE" (get-environment-variables)))
(test-assert (and (exact-integer? (current-jiffy)) (positive? (jiffies-per-second)) (> (current-second) 1e9)))

(test-equal '(1 -20 2.5 3.0 -0.0 1000.0 150.0 1/2 1+ 4)
  (let ((port (open-input-string "1 -20\n2.5 3. -0.0 1e3 1.5e+2 1/2 1+ 4")))
    (map (lambda (ignored) (read port)) (make-list 10))))

(test-end)
