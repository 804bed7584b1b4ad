(import (scheme base) (scheme char) (srfi 64))

(test-begin "characters and strings")

(test-equal '(955 #\x1F600) (list (char->integer #\λ) (integer->char #x1F600)))
(test-equal '(#t #f #t) (list (char<? #\a #\b #\c) (char=? #\a #\A) (char-ci=? #\λ #\Λ #\λ)))
(test-equal '(#\Λ #\ß #\σ #\a) (list (char-upcase #\λ) (char-upcase #\ß) (char-foldcase #\ς) (char-downcase #\A)))
(test-equal '(#t #t #t #f) (list (char-alphabetic? #\λ) (char-numeric? #\x664) (char-whitespace? #\xA0) (char-upper-case? #\1)))
(test-equal '(4 #f) (map digit-value '(#\x664 #\a)))

(test-equal '(2 #\x1F600) (list (string-length "a\x1F600;") (string-ref "a\x1F600;" 1)))
(test-equal '("STRASSE" "οδος" "strasse") (list (string-upcase "Straße") (string-downcase "ΟΔΟΣ") (string-foldcase "Straße")))
(test-equal '(#t #f #t) (list (string<? "a" "ab" "b") (string>=? "a" "b") (string-ci=? "Straße" "STRASSE")))
(test-equal '("bc" "c" (#\b) "ab") (list (substring "abcd" 1 3) (string-copy "abc" 2) (string->list "abc" 1 2) (list->string '(#\a #\b))))

(define changed (make-string 5 #\-))
(string-set! changed 0 #\λ)
(string-fill! changed #\x 3)
(string-copy! changed 1 changed 0 2)
(test-equal "λλ-xx" changed)
(test-equal "<λλ-xx>" (string-append "<" changed ">"))
(test-assert (string=? changed "λλ-xx"))
(test-equal '(#u8(206 187) "λ") (list (string->utf8 changed 0 1) (utf8->string #u8(0 206 187) 1)))
(test-equal '(#(#\b #\c) "b") (list (string->vector "abc" 1) (vector->string #(#\a #\b) 1 2)))

(test-end)
