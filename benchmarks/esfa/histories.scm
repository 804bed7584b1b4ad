;; Batches for kernel_time.py. Each has the same operations in the same order, on histories of different shapes.
(import (scheme base) (scheme cxr) (srfi 27) (schemecu esfa))

(define indices 6)

;; A deep history is one chain of versions. In a shallow one each version is an update of the first.
(define (make-history machine deep? count)
  (esfa-run! machine
             (let loop ((i (- count 1)) (operations '()))
               (if (= i 0)
                   (cons (list 'update (esfa-empty machine) 0 0) operations)
                   (loop (- i 1) (cons (list 'update (if deep? (- i 1) 0) (modulo i indices) i) operations))))))

;; Rounds of an update, a lookup and a deletion, on the newest versions. They leave the history as it was.
(define (make-batch history rounds)
  (define (recent) (vector-ref history (- (vector-length history) 1 (random-integer 100))))
  (let loop ((round (- rounds 1)) (operations '()))
    (if (< round 0)
        operations
        (loop (- round 1)
              (append (list (list 'update (recent) (random-integer indices) round)
                            (list 'lookup (* 3 round) (random-integer indices))
                            (list 'delete (* 3 round)))
                      operations)))))

;; Rounds of an update of the last version, a lookup, and a deletion of the version before. Each round leaves
;; a hidden cell behind, so a machine that is nearly full must reclaim often.
(define (make-churn history rounds)
  (let loop ((round (- rounds 1)) (operations (list (list 'delete (* 3 (- rounds 1))))))
    (let ((old (if (= round 0) (vector-ref history (- (vector-length history) 1)) (* 3 (- round 1)))))
      (if (< round 0)
          operations
          (loop (- round 1)
                (append (list (list 'update old (random-integer indices) round)
                              (list 'lookup (* 3 round) (random-integer indices))
                              (if (= round 0) (list 'lookup old 0) (list 'delete old)))
                        operations))))))

;; A thunk that runs the batch again.
(define (trial cells versions deep? make-operations rounds)
  (let* ((machine (make-esfa cells))
         (history (make-history machine deep? versions))
         (operations (make-operations history rounds)))
    (lambda () (esfa-run! machine operations) (vector-length history))))
