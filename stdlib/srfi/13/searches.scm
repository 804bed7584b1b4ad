;;; Searching by a criterion, which is a character, a set of them or a predicate.

(define (as-predicate who criterion)
  (cond ((procedure? criterion) criterion)
        ((char? criterion) (lambda (char) (eq? char criterion)))
        ((char-set? criterion) (lambda (char) (char-set-contains? criterion char)))
        (else (wrong-type who "a character, a character set or a predicate" criterion))))

;; The index of the first character that meets the criterion, or with `skip?` that does not.
(define (search who string criterion skip? from to step)
  (let ((meets? (as-predicate who criterion)))
    (let loop ((index from))
      (cond ((= index to) #f)
            ((eq? skip? (not (meets? (string-ref string index)))) index)
            (else (loop (+ index step)))))))

(define (first-index who string criterion skip? start end)
  (search who string criterion skip? start end 1))

(define (last-index who string criterion skip? start end)
  (search who string criterion skip? (- end 1) (- start 1) -1))

(define-ranged (string-index string criterion) () (length-of-string string start end)
  (first-index 'string-index string criterion #f start end))

(define-ranged (string-skip string criterion) () (length-of-string string start end)
  (first-index 'string-skip string criterion #t start end))

(define-ranged (string-index-right string criterion) () (length-of-string string start end)
  (last-index 'string-index-right string criterion #f start end))

(define-ranged (string-skip-right string criterion) () (length-of-string string start end)
  (last-index 'string-skip-right string criterion #t start end))

(define-ranged (string-any criterion string) () (length-of-string string start end)
  (let ((meets? (as-predicate 'string-any criterion)))
    (let loop ((index start))
      (cond ((= index end) #f)
            ((= (+ index 1) end) (meets? (string-ref string index)))
            (else (or (meets? (string-ref string index)) (loop (+ index 1))))))))

(define-ranged (string-every criterion string) () (length-of-string string start end)
  (let ((meets? (as-predicate 'string-every criterion)))
    (or (= start end)
        (and (not (first-index 'string-every string meets? #t start (- end 1)))
             (meets? (string-ref string (- end 1)))))))

;; Those that meet the criterion, or with `skip?` the others, last first.
(define (chosen-chars who string criterion skip? start end)
  (let ((meets? (as-predicate who criterion)))
    (string-fold (lambda (char chosen) (if (eq? skip? (not (meets? char))) (cons char chosen) chosen))
                 '() string start end)))

(define-ranged (string-count string criterion) () (length-of-string string start end)
  (length (chosen-chars 'string-count string criterion #f start end)))

;; Much code has the string first, as drafts of the SRFI did.
(define (filtered who criterion string skip? bounds)
  (if (and (string? criterion) (not (string? string)))
      (filtered who string criterion skip? bounds)
      (let-values (((start end) (string-parse-final-start+end who string bounds)))
        (reverse-list->string (chosen-chars who string criterion skip? start end)))))

(define (string-filter criterion string . bounds) (filtered 'string-filter criterion string #f bounds))
(define (string-delete criterion string . bounds) (filtered 'string-delete criterion string #t bounds))

(define (trimmed who string criterion left? right? start end)
  (let* ((start (if left? (or (first-index who string criterion #t start end) end) start))
         (last (if right? (last-index who string criterion #t start end) (- end 1))))
    (substring string start (if last (+ last 1) start))))

(define-ranged (string-trim string) ((criterion char-whitespace?)) (length-of-string string start end)
  (trimmed 'string-trim string criterion #t #f start end))

(define-ranged (string-trim-right string) ((criterion char-whitespace?)) (length-of-string string start end)
  (trimmed 'string-trim-right string criterion #f #t start end))

(define-ranged (string-trim-both string) ((criterion char-whitespace?)) (length-of-string string start end)
  (trimmed 'string-trim-both string criterion #t #t start end))

(define-ranged (string-tokenize string) ((criterion char-set:graphic)) (length-of-string string start end)
  (let loop ((start start) (tokens '()))
    (let ((first (first-index 'string-tokenize string criterion #f start end)))
      (if first
          (let ((after (or (first-index 'string-tokenize string criterion #t first end) end)))
            (loop after (cons (substring string first after) tokens)))
          (reverse tokens)))))

(define (string-null? string) (= 0 (length-of-string 'string-null? string)))

(define (compare shared-length same? before? first second if-less if-same if-greater bounds)
  ((cond ((apply same? first second bounds) if-same)
         ((apply before? first second bounds) if-less)
         (else if-greater))
   (+ (if (pair? bounds) (car bounds) 0) (apply shared-length first second bounds))))

(define (string-compare first second if-less if-same if-greater . bounds)
  (compare string-prefix-length string= string< first second if-less if-same if-greater bounds))

(define (string-compare-ci first second if-less if-same if-greater . bounds)
  (compare string-prefix-length-ci string-ci= string-ci< first second if-less if-same if-greater bounds))
