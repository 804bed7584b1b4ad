(import (scheme base) (srfi 64))

(test-begin "vectors and bytevectors")

(test-equal '(#(a a) (2 3) #(1 2) #(2))
  (list (make-vector 2 'a) (vector->list #(1 2 3) 1) (list->vector '(1 2)) (vector-copy #(1 2 3) 1 2)))
(test-equal #(1 2 3) (vector-append #(1) #() #(2 3)))
(test-equal #(1 1 2 x x) (let ((v (vector 1 2 3 4 5))) (vector-copy! v 1 v 0 3) (vector-fill! v 'x 3) v))
(test-equal '(#t #f #t #f) (list (vector? #()) (vector? #u8()) (bytevector? #u8()) (bytevector? #s8())))
(test-equal '(#u8(7 7) #u8(2) #u8(1 2) 2)
  (list (make-bytevector 2 7)
        (bytevector-copy #u8(1 2) 1)
        (bytevector-append #u8(1) #u8() #u8(2))
        (bytevector-length #u8(1 2))))
(test-equal #u8(9 1 2 3)
  (let ((b (bytevector 1 2 3 4))) (bytevector-copy! b 1 b 0 3) (bytevector-u8-set! b 0 9) b))

(test-end)
