;;; Folds, unfolds, maps and case.

(define (reverse-list->string chars)
  (string-reverse (chars->string 'reverse-list->string chars)))

(define (string-tabulate char-at length)
  (check-natural 'string-tabulate length)
  (chars->string 'string-tabulate (list-tabulate length char-at)))

(define-ranged (string-fold combine seed string) () (length-of-string string start end)
  (do ((index start (+ index 1))
       (state seed (combine (string-ref string index) state)))
      ((= index end) state)))

(define-ranged (string-fold-right combine seed string) () (length-of-string string start end)
  (do ((index (- end 1) (- index 1))
       (state seed (combine (string-ref string index) state)))
      ((< index start) state)))

;; The characters, last first, and the final string.
(define (unfolded who stop? char-of successor seed final-of)
  (let* ((last-state seed)
         (chars (unfold-right (lambda (state) (set! last-state state) (stop? state)) char-of successor seed)))
    (values (chars->string who chars) (final-of last-state))))

(define-optional (string-unfold stop? char-of successor seed) ((base "") (final-of (lambda (state) "")))
  (let-values (((middle final) (unfolded 'string-unfold stop? char-of successor seed final-of)))
    (string-append base (string-reverse middle) final)))

(define-optional (string-unfold-right stop? char-of successor seed) ((base "") (final-of (lambda (state) "")))
  (let-values (((middle final) (unfolded 'string-unfold-right stop? char-of successor seed final-of)))
    (string-append final middle base)))

;; What follows the first string is a range, or as in R7RS more strings.
(define (as-strings who string more)
  (if (or (null? more) (string? (car more)))
      (cons string more)
      (let-values (((start end) (string-parse-final-start+end who string more)))
        (list (substring string start end)))))

(define (string-map procedure string . more)
  (apply map-chars procedure (as-strings 'string-map string more)))

(define (string-for-each procedure string . more)
  (apply for-each-char procedure (as-strings 'string-for-each string more)))

(define-ranged (string-for-each-index procedure string) () (length-of-string string start end)
  (do ((index start (+ index 1)))
      ((= index end))
    (procedure index)))

(define-ranged (string-map! procedure string) () (length-of-string string start end)
  (string-copy! string start (map-chars procedure (substring string start end))))

(define-ranged (string-upcase string) () (length-of-string string start end)
  (upcase (substring string start end)))

(define-ranged (string-downcase string) () (length-of-string string start end)
  (downcase (substring string start end)))

(define-ranged (string-titlecase string) () (length-of-string string start end)
  (let ((in-word? #f))
    (map-chars (lambda (char)
                 (let ((changed (if in-word? (char-downcase char) (char-upcase char))))
                   (set! in-word? (or (char-lower-case? char) (char-upper-case? char)))
                   changed))
               (substring string start end))))

(define-ranged (string-upcase! string) () (length-of-string string start end)
  (string-map! char-upcase string start end))

(define-ranged (string-downcase! string) () (length-of-string string start end)
  (string-map! char-downcase string start end))

(define-ranged (string-titlecase! string) () (length-of-string string start end)
  (string-copy! string start (string-titlecase string start end)))
