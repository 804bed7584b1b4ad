;;; Records and multiple values: a binary search tree and a leftist heap.
(define-record-type node (make-node key left right) node?
  (key node-key) (left node-left set-node-left!) (right node-right set-node-right!))

(define (insert! tree key)
  (cond ((not tree) (make-node key #f #f))
        ((< key (node-key tree)) (set-node-left! tree (insert! (node-left tree) key)) tree)
        (else (set-node-right! tree (insert! (node-right tree) key)) tree)))

(define (size-and-height tree)
  (if tree
      (call-with-values (lambda () (size-and-height (node-left tree)))
        (lambda (left-size left-height)
          (call-with-values (lambda () (size-and-height (node-right tree)))
            (lambda (right-size right-height)
              (values (+ left-size right-size 1) (+ 1 (max left-height right-height)))))))
      (values 0 0)))

(define-record-type heap (make-heap rank top left right) heap?
  (rank heap-rank) (top heap-top) (left heap-left) (right heap-right))

(define (rank heap) (if (heap? heap) (heap-rank heap) 0))

(define (join top a b)
  (if (< (rank a) (rank b)) (make-heap (+ (rank a) 1) top b a) (make-heap (+ (rank b) 1) top a b)))

(define (meld a b)
  (cond ((not a) b)
        ((not b) a)
        ((< (heap-top a) (heap-top b)) (join (heap-top a) (heap-left a) (meld (heap-right a) b)))
        (else (join (heap-top b) (heap-left b) (meld a (heap-right b))))))

(define (over-keys count combine)
  (do ((i 0 (+ i 1)) (key 1 (modulo (* key 48271) 2147483647)) (result #f (combine result key)))
      ((= i count) result)))

(define (drain heap checksum)
  (if heap
      (drain (meld (heap-left heap) (heap-right heap)) (modulo (+ (* 3 checksum) (heap-top heap)) 1000003))
      checksum))

(write (list (call-with-values (lambda () (size-and-height (over-keys 25000 insert!))) list)
             (drain (over-keys 20000 (lambda (heap key) (meld heap (make-heap 1 key #f #f)))) 0)))
(newline)
