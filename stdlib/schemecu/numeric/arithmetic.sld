;; The arithmetic operators, mapped.
(define-library (schemecu numeric arithmetic)
  (export array+ array- array* array/)
  (import (scheme base) (schemecu array))
  (begin
    (define (array+ first . others) (apply array-map + first others))
    (define (array- first . others) (apply array-map - first others))
    (define (array* first . others) (apply array-map * first others))
    (define (array/ first . others) (apply array-map / first others))))
