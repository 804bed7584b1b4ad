;;; The sieve of Eratosthenes, on bytes.
(define (count-primes limit)
  (let ((composite (make-u8vector limit 0)) (count 0))
    (do ((n 2 (+ n 1))) ((= n limit) count)
      (when (zero? (u8vector-ref composite n))
        (set! count (+ count 1))
        (do ((multiple (* n n) (+ multiple n))) ((>= multiple limit))
          (u8vector-set! composite multiple 1))))))

(display (do ((round 0 (+ round 1)) (total 0 (+ total (count-primes (+ 2000000 round))))) ((= round 40) total)))
(newline)
