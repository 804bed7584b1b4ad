;;; Consuming generators, and accumulators.

(define (generator-fold combine seed source . others)
  (if (null? others)
      (let loop ((state seed))
        (let ((value (source)))
          (if (eof-object? value) state (loop (combine value state)))))
      (generator-fold (lambda (row state) (apply combine (append row (list state))))
                      seed
                      (zipped (cons source others)))))

(define-optional (generator->reverse-list source) ((count #f))
  (generator-fold cons '() (if count (gtake source count) source)))

(define-optional (generator->list source) ((count #f)) (reverse (generator->reverse-list source count)))
(define-optional (generator->vector source) ((count #f)) (list->vector (generator->list source count)))
(define-optional (generator->string source) ((count #f)) (list->string (generator->list source count)))

(define (generator->vector! vector at source)
  (let ((length (vector-size 'generator->vector! vector)))
    (check-range 'generator->vector! at length length)
    (vector-copy! vector at (generator->vector source (- length at)))
    vector))

(define (generator-for-each procedure source . others)
  (if (null? others)
      (generator-fold (lambda (value nothing) (procedure value) nothing) (if #f #f) source)
      (generator-for-each (lambda (row) (apply procedure row)) (zipped (cons source others)))))

(define (generator-map->list procedure source . others)
  (reverse (generator-fold (lambda (row results) (cons (apply procedure row) results))
                           '()
                           (zipped (cons source others)))))

(define (generator-find wanted? source)
  (let ((found ((gfilter wanted? source))))
    (and (not (eof-object? found)) found)))

(define (generator-count wanted? source)
  (generator-fold (lambda (value count) (if (wanted? value) (+ count 1) count)) 0 source))

(define (generator-any wanted? source)
  (let ((value (source)))
    (and (not (eof-object? value)) (or (wanted? value) (generator-any wanted? source)))))

(define (generator-every wanted? source)
  (let loop ((result #t))
    (and result
         (let ((value (source)))
           (if (eof-object? value) result (loop (wanted? value)))))))

(define (generator-unfold source unfold . more)
  (apply unfold eof-object? values (lambda (value) (source)) (source) more))

(define (make-accumulator combine state finish)
  (lambda (value)
    (if (eof-object? value) (finish state) (set! state (combine value state)))))

(define (gathering finish) (make-accumulator cons '() (lambda (items) (finish (reverse items)))))

(define (count-accumulator) (make-accumulator (lambda (value count) (+ count 1)) 0 values))
(define (sum-accumulator) (make-accumulator + 0 values))
(define (product-accumulator) (make-accumulator * 1 values))
(define (reverse-list-accumulator) (make-accumulator cons '() values))
(define (reverse-vector-accumulator) (make-accumulator cons '() list->vector))
(define (list-accumulator) (gathering values))
(define (vector-accumulator) (gathering list->vector))
(define (string-accumulator) (gathering list->string))
(define (bytevector-accumulator) (gathering (lambda (bytes) (apply bytevector bytes))))

(define (filling store! sequence at)
  (make-accumulator (lambda (value index) (store! sequence index value) (+ index 1)) at
                    (lambda (index) sequence)))

(define (vector-accumulator! vector at) (filling vector-set! vector at))
(define (bytevector-accumulator! bytevector at) (filling bytevector-u8-set! bytevector at))
