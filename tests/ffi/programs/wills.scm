(include "checks.scm")

(define given '())
(define (note! x) (set! given (cons x given)))
(define (collected) (collect-garbage) (let ((all (reverse given))) (set! given '()) all))

(define kept (list 1 2))
(define will (make-will kept note!))
(check (list (will? will) (will? kept) (eq? (will-testator will) kept) (collected)) => '(#t #f #t ()))
(set! kept #f)
(check (collected) => '((1 2)))
(check (list (will-testator will) (collected)) => '(#f ()))

(define-record-type box (make-box content) box? (content content set-content!))
(define (will-all! . objects) (for-each (lambda (x) (make-will x note!)) objects))
(will-all! (vector 1) (string #\s) (f32vector 2) (make-box 3) (let ((n (length given))) (lambda () n)) 'symbol 12345 #\c)
(check (length (collected)) => 5)

;; A cycle is found, unless something outside holds any part of it.
(define (ring) (let* ((b (make-box #f)) (part (vector (lambda () b)))) (set-content! b part) (will-all! b) part))
(define part (ring))
(check (collected) => '())
(set! part #f)
(check (map (lambda (b) (eq? b ((vector-ref (content b) 0)))) (collected)) => '(#t))

(let ((twice (list 'twice))) (will-all! twice twice (list twice)))
(check (collected) => '((twice) (twice) ((twice))))

(define early (make-will (list 'early) note!))
(will-execute! early)
(will-execute! early)
(check (collected) => '((early)))

(make-will (list 1) (lambda (x) (raise 'from-will)))
(will-all! (list 'after))
(check (guard (e (#t e)) (collect-garbage)) => 'from-will)
(check (collected) => '((after)))

;; The object is whole when its action gets it.
(define new-block (c-lambda () (pointer void block "free") "___return(malloc(1));"))
(make-will (list (new-block)) (lambda (x) (note! (foreign-released? (car x)))))
(check (collected) => '(#f))

;; Ordinary collections run wills too.
(will-all! (list 'unasked))
(let grow ((heap '()) (n 0))
  (when (and (null? given) (< n 5000000)) (grow (cons (vector n) heap) (+ n 1))))
(check given => '((unasked)))

(check-error (make-will 1 2) error-object? "make-will")
