(import (scheme base) (scheme inexact) (srfi 48) (srfi 145) (srfi 64))

(test-begin "SRFI 48 and 145")

(test-equal "ff 17 101 1/2 x\t ~" (format #f "~x ~o ~B ~d ~c~t~_~~" 255 15 5 1/2 #\x))
(test-equal "    0.33|    32|4321.00|  foo|0.00+1.97i|+inf.0"
  (format "~8,2F|~6F|~1,2F|~5,1f|~1,2F|~1,1F" 1/3 32 4321 "foo" (sqrt -3.9) +inf.0))
(test-equal "a (b \"c\") d\ne\n" (format "a ~? d~&~&e~%~&" "(~a ~s)" '("b" "c")))
(test-equal "(#0=(1) #0#)" (let ((part (list 1))) (format "~w" (list part part))))
(test-equal "12" (let ((port (open-output-string)))
                   (format port "~a" 1)
                   (parameterize ((current-output-port port)) (format #t "~a" 2))
                   (get-output-string port)))
(test-error (format "~d" "1"))
(test-error (format "~3a" 1))
(test-error (format "~?" "~?" '#0=("~?" #0#)))

(test-equal 2 (assume (+ 1 1) (error "never")))
(test-equal '((< 2 1) "why") (guard (e (#t (error-object-irritants e))) (assume (< 2 1) "why")))

(test-end)
