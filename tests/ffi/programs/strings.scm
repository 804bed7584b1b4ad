(include "checks.scm")

(define wide "caf\xe9; \x3bb; \x1f600;")
(check (map (identity UTF-8-string) (list wide "" #f)) => (list wide "" #f))
(check ((identity nonnull-UTF-16-string) wide) => wide)
(check ((identity UCS-4-string) wide) => wide)
(check ((identity wchar_t-string) wide) => wide)
(check ((identity UCS-2-string) "\x3bb;") => "\x3bb;")
(check ((identity ISO-8859-1-string) "caf\xe9;") => "caf\xe9;")
(check ((c-lambda (wchar_t-string) size_t "wcslen") wide) => 8)
;; string.h is not included, as in many bindings.
(check ((c-lambda (char-string) size_t "strlen") "caf\xe9;") => 4)

(check-refused ((identity char-string) "\x3bb;") "char-string")
(check-refused ((identity UCS-2-string) "\x1f600;"))
(check-refused ((identity UTF-8-string) "a\x0;b") "NUL")
(check-refused ((identity nonnull-char-string) #f))
(check-refused ((identity char-string) 'symbol))
(check-refused ((c-lambda () nonnull-char-string "___return(NULL);")) "the result" "NULL")
(check-refused ((c-lambda () UTF-8-string "___return(\"\\xff\");")) "UTF-8")

(define original (string-copy "abc"))
(check ((c-lambda (char-string) char-string "___arg1[0] = 'x'; ___return(___arg1);") original) => "xbc")
(check original => "abc")

(check ((identity nonnull-char-string-list) '()) => '())
(check ((identity nonnull-UTF-8-string-list) (list wide "" "b")) => (list wide "" "b"))
(check ((identity nonnull-wchar_t-string-list) (list "a" wide)) => (list "a" wide))
(check-refused ((identity nonnull-char-string-list) '("a" #f)))
(check-refused ((identity nonnull-char-string-list) '("a" . "b")))

(check ((c-lambda (char) char-string "char s[2] = {___arg1}; ___return(s);") #\q) => "q")
(c-declare "static int ended;")
(define repeated
  (c-lambda (char int) nonnull-char-string #<<C
    char *s = calloc(___arg2 + 1, 1);
    memset(s, ___arg1, ___arg2);
    ___return(s);
    #define ___AT_END s[0] = '!'; free(s); ended++;
C
))
(check (repeated #\z 3) => "zzz")
(check ((c-lambda () int "___return(ended);")) => 1)
(check ((c-lambda () int "___return(ended);")) => 1)

;; The result is converted before the jump to ___AT_END leaves the block.
(check ((c-lambda () char-string
          "{ char inner[4]; strcpy(inner, \"in\"); ___return(inner); }\n#define ___AT_END ended++;"))
       => "in")

(c-declare "#include <errno.h>")
(define last-error (c-lambda () int "___return(errno);"))
(check ((c-lambda () char-string "errno = 77; ___return(\"failed\");")) => "failed")
(check (file-exists? "/no/such/file") => #f)
(check (last-error) => 77)
