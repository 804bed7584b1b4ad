;;; Making generators, from data and from other generators.

(define end (eof-object))

(define (exhausted) end)

(define (list->generator items)
  (unless (or (pair? items) (null? items)) (wrong-type 'list->generator "a list" items))
  (lambda ()
    (if (null? items)
        end
        (let ((item (car items)))
          (set! items (cdr items))
          item))))

(define (generator . items) (list->generator items))
(define (circular-generator item . others) (list->generator (apply circular-list item others)))

(define (indexing element-at sequence from to step)
  (lambda ()
    (if (= from to)
        end
        (let ((element (element-at sequence from)))
          (set! from (+ from step))
          element))))

(define (length-by kind? measure wanted)
  (lambda (who value) (if (kind? value) (measure value) (wrong-type who wanted value))))

(define vector-size (length-by vector? vector-length "a vector"))
(define bytevector-size (length-by bytevector? bytevector-length "a bytevector"))

(define-ranged (vector->generator vector) () (vector-size vector start end)
  (indexing vector-ref vector start end 1))

(define-ranged (string->generator string) () (length-of-string string start end)
  (indexing string-ref string start end 1))

(define-ranged (bytevector->generator bytevector) () (bytevector-size bytevector start end)
  (indexing bytevector-u8-ref bytevector start end 1))

(define-optional (reverse-vector->generator vector)
  ((end (vector-size 'reverse-vector->generator vector)) (start 0))
  (check-range 'reverse-vector->generator start end (vector-size 'reverse-vector->generator vector))
  (indexing vector-ref vector (- end 1) (- start 1) -1))

;; Multiplying lets no rounding error build up, and makes the first number inexact if the step is.
(define (progression start step count)
  (indexing (lambda (start index) (+ start (* index step))) start 0 count 1))

(define-optional (make-iota-generator count) ((start 0) (step 1))
  (check-natural 'make-iota-generator count)
  (progression start step count))

(define-optional (make-range-generator start) ((limit +inf.0) (step 1))
  (gtake-while (lambda (number) (< number limit)) (progression start step +inf.0)))

(define (make-unfold-generator stop? element-of successor seed)
  (gmap element-of
        (gtake-while (lambda (state) (not (stop? state)))
                     (gcons* seed (lambda () (set! seed (successor seed)) seed)))))

(define (make-coroutine-generator procedure)
  (define return #f)
  (define (yield value) (call/cc (lambda (rest) (set! resume rest) (return value))))
  (define (resume ignored)
    (procedure yield)
    (set! resume (lambda (ignored) end))
    (return end))
  (check-procedure 'make-coroutine-generator procedure)
  (lambda () (call/cc (lambda (caller) (set! return caller) (resume #f)))))

(define (make-for-each-generator for-each collection)
  (make-coroutine-generator (lambda (yield) (for-each yield collection))))

;; (let-next ((NAME GENERATOR) ...) BODY ...) is the end if one of the generators is at its end.
(define-syntax let-next
  (syntax-rules ()
    ((_ () body ...) (let () body ...))
    ((_ ((name source) more ...) body ...)
     (let ((name (source))) (if (eof-object? name) name (let-next (more ...) body ...))))))

;; Gives lists of one value from each generator.
(define (zipped sources)
  (lambda ()
    (let ((row (map (lambda (source) (source)) sources)))
      (if (any eof-object? row) end row))))

(define (gmap procedure source . others)
  (if (null? others)
      (lambda () (let-next ((value source)) (procedure value)))
      (gmap (lambda (row) (apply procedure row)) (zipped (cons source others)))))

(define (gcombine procedure seed source . others)
  (gmap (lambda (row)
          (let-values (((value state) (apply procedure (append row (list seed)))))
            (set! seed state)
            value))
        (zipped (cons source others))))

;; The values of each generator that `sources` gives.
(define (chained sources)
  (let ((current exhausted))
    (lambda ()
      (let loop ((value (current)))
        (if (eof-object? value)
            (begin (set! current exhausted)
                   (let-next ((next sources))
                     (set! current next)
                     (loop (next))))
            value)))))

(define (gappend . sources) (chained (list->generator sources)))
(define (gflatten lists) (chained (gmap list->generator lists)))

(define (gcons* first . others)
  (let* ((all (cons first others))
         (items (drop-right all 1))
         (source (last all)))
    (lambda ()
      (if (null? items)
          (source)
          (let ((item (car items)))
            (set! items (cdr items))
            item)))))

(define (gfilter wanted? source)
  (lambda ()
    (let loop ()
      (let-next ((value source)) (if (wanted? value) value (loop))))))

(define (gremove unwanted? source)
  (gfilter (lambda (value) (not (unwanted? value))) source))

(define (gstate-filter procedure seed source)
  (gfilter (lambda (value)
             (let-values (((wanted? state) (procedure value seed)))
               (set! seed state)
               wanted?))
           source))

(define-optional (gdelete item source) ((same? equal?))
  (gremove (lambda (value) (same? item value)) source))

(define-optional (gdelete-neighbor-dups source) ((same? equal?))
  (gstate-filter (lambda (value kept)
                   (if (or (eof-object? kept) (not (same? kept value))) (values #t value) (values #f kept)))
                 end
                 source))

(define-optional (gtake source count) ((padding end))
  (check-natural 'gtake count)
  (indexing (lambda (source index) (let ((value (source))) (if (eof-object? value) padding value)))
            source 0 count 1))

(define (gdrop source count)
  (check-natural 'gdrop count)
  (gdrop-while (lambda (value) (set! count (- count 1)) (>= count 0)) source))

(define (gtake-while wanted? source)
  (lambda ()
    (let-next ((value source))
      (if (wanted? value) value (begin (set! source exhausted) end)))))

(define (gdrop-while unwanted? source)
  (let ((started? #f))
    (gfilter (lambda (value)
               (unless (or started? (unwanted? value)) (set! started? #t))
               started?)
             source)))

(define (ggroup source count . padding)
  (unless (and (exact-integer? count) (> count 0)) (wrong-type 'ggroup "a positive exact integer" count))
  (lambda ()
    (let ((group (generator->list source count)))
      (cond ((null? group) end)
            ((null? padding) group)
            (else (append group (make-list (- count (length group)) (car padding))))))))

(define (gindex source indices)
  (let ((position 0))
    (lambda ()
      (let-next ((index indices))
        (when (< index position) (wrong-type 'gindex "indices that increase" index))
        (let ((skipped (- index position)))
          (set! position (+ index 1))
          ((gdrop source skipped)))))))

(define (gselect source choices)
  (gmap car (gfilter cdr (gmap cons source choices))))

;; Each side holds a list of its next value, or is empty until that is asked for.
(define (merged less? left right)
  (let ((left-next '()) (right-next '()))
    (lambda ()
      (when (null? left-next) (set! left-next (list (left))))
      (when (null? right-next) (set! right-next (list (right))))
      (let ((a (car left-next)) (b (car right-next)))
        (cond ((and (not (eof-object? b)) (or (eof-object? a) (less? b a))) (set! right-next '()) b)
              (else (set! left-next '()) a))))))

(define (gmerge less? source . others)
  (if (null? others)
      source
      (let-values (((front back) (split-at others (quotient (length others) 2))))
        (merged less? (apply gmerge less? source front) (apply gmerge less? back)))))
