;;; Dynamic programming on strings, with a vector of vectors: the longest common subsequence.
(define (text length step)
  (let ((string (make-string length #\a)))
    (do ((i 0 (+ i 1))) ((= i length) string)
      (string-set! string i (integer->char (+ 97 (modulo (quotient (* i i step) 7) 26)))))))

(define (longest a b)
  (let* ((rows (string-length a)) (columns (string-length b)) (table (make-vector (+ rows 1) #f)))
    (define (at i j) (vector-ref (vector-ref table i) j))
    (do ((i 0 (+ i 1))) ((> i rows)) (vector-set! table i (make-vector (+ columns 1) 0)))
    (do ((i 1 (+ i 1))) ((> i rows) (at rows columns))
      (do ((j 1 (+ j 1))) ((> j columns))
        (vector-set! (vector-ref table i) j
                     (if (char=? (string-ref a (- i 1)) (string-ref b (- j 1)))
                         (+ 1 (at (- i 1) (- j 1)))
                         (max (at (- i 1) j) (at i (- j 1)))))))))

(display (do ((step 1 (+ step 1)) (total 0 (+ total (longest (text 1000 step) (text 1000 (+ step 2))))))
             ((> step 20) total)))
(newline)
