;;; For authors of string procedures: parsing ranges, and the steps of a Knuth-Morris-Pratt search.

(define (substring-spec-ok? string start end)
  (and (string? string) (exact-integer? start) (exact-integer? end) (<= 0 start end (string-length string))))

;; A caller is given as a procedure, or by its name.
(define (name-of caller) (if (symbol? caller) caller 'check-substring-spec))

(define (check-substring-spec caller string start end)
  (check-range (name-of caller) start end (length-of-string (name-of caller) string)))

(define (string-parse-start+end caller string arguments)
  (let* ((start (if (pair? arguments) (car arguments) 0))
         (rest (if (pair? arguments) (cdr arguments) '()))
         (end (if (pair? rest) (car rest) (length-of-string (name-of caller) string))))
    (check-substring-spec caller string start end)
    (values (if (pair? rest) (cdr rest) '()) start end)))

(define (string-parse-final-start+end caller string arguments)
  (let-values (((rest start end) (string-parse-start+end caller string arguments)))
    (when (pair? rest) (error "too many arguments after the start and the end:" caller rest))
    (values start end)))

(define-syntax let-string-start+end
  (syntax-rules ()
    ((_ (start end) caller string arguments body ...)
     (let-values (((start end) (string-parse-final-start+end caller string arguments))) body ...))
    ((_ (start end rest) caller string arguments body ...)
     (let-values (((rest start end) (string-parse-start+end caller string arguments))) body ...))))

(define (kmp-step pattern restarts char matched same? pattern-start)
  (cond ((< matched 0) 0)
        ((same? char (string-ref pattern (+ pattern-start matched))) (+ matched 1))
        (else (kmp-step pattern restarts char (vector-ref restarts matched) same? pattern-start))))

;; The pattern is searched for in itself. No restart is made at a character that is sure to fail again.
(define-ranged (make-kmp-restart-vector pattern) ((same? char=?)) (length-of-string pattern start end)
  (let ((restarts (make-vector (- end start) -1)))
    (let loop ((index (+ start 1)) (matched 0))
      (when (< index end)
        (let ((char (string-ref pattern index)))
          (unless (and (= matched 0) (same? char (string-ref pattern start)))
            (vector-set! restarts (- index start) matched))
          (loop (+ index 1) (kmp-step pattern restarts char matched same? start)))))
    restarts))

(define-ranged (string-kmp-partial-search pattern restarts string matched) ((same? char=?) (pattern-start 0))
  (length-of-string string start end)
  (let loop ((index start) (matched matched))
    (cond ((= matched (vector-length restarts)) (- index))
          ((= index end) matched)
          (else (loop (+ index 1)
                      (kmp-step pattern restarts (string-ref string index) matched same? pattern-start))))))
