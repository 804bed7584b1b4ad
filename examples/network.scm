;; Trains a network with one hidden layer on a table: schemecu examples/network.scm [FILE.csv]
;; The column "label" has each row's class, from 0, and the others are its features. By default they are three spirals.

(define file (if (pair? (cdr (command-line))) (cadr (command-line)) "spirals.csv"))
(when (null? (cdr (command-line)))
  (let* ((label (array-map modulo (array-iota 300) 3))
         (radius (array-linspace 0.1 1 300))
         (coordinate (lambda (f) (array* radius (array-map f (array+ (array* 5 radius) (array* 2.1 label)))))))
    (save-csv file `(("x" . ,(coordinate cos)) ("y" . ,(coordinate sin)) ("label" . ,label)))))

(define (softmax scores)
  (let ((e (array-map exp (array- scores (array-expand (array-max scores 1) 1)))))
    (array/ e (array-expand (array-sum e 1) 1))))

(define (hidden x w1 b1) (array-map tanh (array+ (array-matmul x w1) b1)))
(define (scores h w2 b2) (array+ (array-matmul h w2) b2))

;; Gradient descent on the cross entropy. It gives the scores that it ends with.
(define (train x wanted steps w1 b1 w2 b2)
  (define (descend weights slope) (array- weights (array/ slope (car (array-shape x)))))
  (let ((h (hidden x w1 b1)))
    (if (zero? steps)
        (scores h w2 b2)
        (let* ((d2 (array- (softmax (scores h w2 b2)) wanted))
               (d1 (array* (array-einsum "nc,hc->nh" d2 w2) (array- 1 (array* h h)))))
          (train x wanted (- steps 1)
                 (descend w1 (array-einsum "nf,nh->fh" x d1)) (descend b1 (array-sum d1 0))
                 (descend w2 (array-einsum "nh,nc->hc" h d2)) (descend b2 (array-sum d2 0)))))))

(import (only (srfi 1) alist-delete))
(define table (load-csv file))
(define label (cdr (assoc "label" table)))
(define raw (apply array-concatenate 1 (map (lambda (column) (array-expand (cdr column) 1)) (alist-delete "label" table))))
(define x (array-cast (array/ (array- raw (array-mean raw 0)) (array-map sqrt (array+ (array-variance raw 0) 1e-12))) 'f32))
(define classes (+ (array-max label) 1))
(define wanted (array-cast (array-map = (array-expand label 1) (array-expand (array-iota classes) 0)) 'f32))

(define (weights seed rows columns) (array* (array-random-normal seed (list rows columns) 'f32) (/ (sqrt (inexact rows)))))
(define learnt ((array-compile train) x wanted 500 (weights 1 (cadr (array-shape x)) 32) (array-fill 32 0 'f32)
                                      (weights 2 32 classes) (array-fill classes 0 'f32)))
(for-each display (list "accuracy " (array-mean (array-map = (array-argmax learnt 1) label)) "\n"))
;; => accuracy 1.0
