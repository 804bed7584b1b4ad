;;; Making lists, telling their kinds, and taking them apart and together.

;; For the end of a walk: whether `rest`, a tail of `items`, has more elements.
(define-syntax more?
  (syntax-rules ()
    ((_ who rest items)
     (cond ((pair? rest) #t)
           ((null? rest) #f)
           (else (wrong-type who "a proper list" items))))))

(define (xcons rest item) (cons item rest))

(define (cons* item . others)
  (let build ((item item) (others others))
    (if (null? others) item (cons item (build (car others) (cdr others))))))

(define (list-tabulate count element-at)
  (check-length 'list-tabulate count)
  (do ((index 0 (+ index 1))
       (results '() (cons (element-at index) results)))
      ((= index count) (reverse results))))

(define (circular-list . items)
  (unless (null? items) (set-cdr! (last-pair items) items))
  items)

(define iota
  (case-lambda
    ((count) (iota count 0 1))
    ((count start) (iota count start 1))
    ((count start step)
     (check-length 'iota count)
     (unless (number? start) (wrong-type 'iota "a number" start))
     (unless (number? step) (wrong-type 'iota "a number" step))
     (do ((index (- count 1) (- index 1))
          (results '() (cons (+ start (* index step)) results)))
         ((< index 0) results)))))

(define (proper-list? value) (list? value))
(define (circular-list? value) (pair? (list-end value)))
(define (dotted-list? value) (not (or (list? value) (circular-list? value))))
(define (not-pair? value) (not (pair? value)))
(define (null-list? items) (not (more? 'null-list? items items)))

(define (list= same? . lists)
  (define (alike? left right)
    (and (= (proper-length 'list= left) (proper-length 'list= right))
         (every same? left right)))
  (or (null? lists) (and (every alike? lists (cdr lists)) #t)))

(define-syntax define-ordinals
  (syntax-rules ()
    ((_ (name index) ...)
     (begin (define (name items) (tail-after 'name items (+ index 1)) (list-ref items index)) ...))))

(define-ordinals (fourth 3) (fifth 4) (sixth 5) (seventh 6) (eighth 7) (ninth 8) (tenth 9))

(define (first items)
  (if (pair? items) (car items) (wrong-type 'first "a pair" items)))

(define (second items)
  (if (and (pair? items) (pair? (cdr items)))
      (cadr items)
      (wrong-type 'second "a list of at least 2 elements" items)))

(define (third items)
  (if (and (pair? items) (pair? (cdr items)) (pair? (cddr items)))
      (caddr items)
      (wrong-type 'third "a list of at least 3 elements" items)))

(define (car+cdr pair)
  (if (pair? pair) (values (car pair) (cdr pair)) (wrong-type 'car+cdr "a pair" pair)))

(define (drop items count) (tail-after 'drop items count))

(define (take items count)
  (tail-after 'take items count)
  (do ((rest items (cdr rest))
       (count count (- count 1))
       (taken '() (cons (car rest) taken)))
      ((= count 0) (reverse taken))))

(define (take! items count)
  (tail-after 'take! items count)
  (if (zero? count)
      '()
      (begin (set-cdr! (list-tail items (- count 1)) '())
             items)))

(define (count-before-last who items count)
  (when (circular-list? items) (wrong-type who "a list that is not circular" items))
  (do ((rest (tail-after who items count) (cdr rest))
       (before 0 (+ before 1)))
      ((not (pair? rest)) before)))

(define (take-right items count) (drop items (count-before-last 'take-right items count)))
(define (drop-right items count) (take items (count-before-last 'drop-right items count)))
(define (drop-right! items count) (take! items (count-before-last 'drop-right! items count)))

(define (split-at items count)
  (let ((back (tail-after 'split-at items count)))
    (values (take items count) back)))

(define (split-at! items count)
  (let ((back (tail-after 'split-at! items count)))
    (values (take! items count) back)))

(define (final-pair who items)
  (unless (pair? items) (wrong-type who "a list that is not empty" items))
  (do ((rest items (cdr rest)))
      ((not (pair? (cdr rest))) rest)))

(define (last-pair items) (final-pair 'last-pair items))
(define (last items) (car (final-pair 'last items)))

(define (length+ items)
  (and (not (circular-list? items)) (proper-length 'length+ items)))

(define (concatenate lists)
  (proper-length 'concatenate lists)
  (apply append lists))

(define (concatenate! lists)
  (reduce-right (lambda (front back)
                  (if (null? front)
                      back
                      (begin (set-cdr! (final-pair 'append! front) back)
                             front)))
                '()
                lists))

(define (append! . lists) (concatenate! lists))
(define (append-reverse items tail) (reverse-onto 'append-reverse items tail))
(define append-reverse! append-reverse)
(define reverse! reverse)

(define (zip items . others) (apply map list items others))
(define (unzip1 rows) (map first rows))
(define (unzip2 rows) (values (map first rows) (map second rows)))
(define (unzip3 rows) (values (map first rows) (map second rows) (map third rows)))
(define (unzip4 rows) (values (map first rows) (map second rows) (map third rows) (map fourth rows)))

(define (unzip5 rows)
  (values (map first rows) (map second rows) (map third rows) (map fourth rows) (map fifth rows)))
