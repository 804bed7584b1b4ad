;;; Parts of strings, vectors and numeric vectors.
(define-library (gambit vector)
  (export
    substring-fill! substring-move! string-set string-shrink!
    subvector subvector-fill! subvector-move! vector-set vector-shrink!
    subs8vector subs8vector-fill! subs8vector-move! s8vector-set s8vector-shrink!
    subu8vector subu8vector-fill! subu8vector-move! u8vector-set u8vector-shrink!
    subs16vector subs16vector-fill! subs16vector-move! s16vector-set s16vector-shrink!
    subu16vector subu16vector-fill! subu16vector-move! u16vector-set u16vector-shrink!
    subs32vector subs32vector-fill! subs32vector-move! s32vector-set s32vector-shrink!
    subu32vector subu32vector-fill! subu32vector-move! u32vector-set u32vector-shrink!
    subs64vector subs64vector-fill! subs64vector-move! s64vector-set s64vector-shrink!
    subu64vector subu64vector-fill! subu64vector-move! u64vector-set u64vector-shrink!
    subf32vector subf32vector-fill! subf32vector-move! f32vector-set f32vector-shrink!
    subf64vector subf64vector-fill! subf64vector-move! f64vector-set f64vector-shrink!
    append-strings append-vectors append-s8vectors append-u8vectors append-s16vectors append-u16vectors
    append-s32vectors append-u32vectors append-s64vectors append-u64vectors append-f32vectors append-f64vectors
    (rename append-strings string-concatenate) (rename append-vectors vector-concatenate)
    vector-sort vector-sort! vector-inc! vector-cas! ##fifo->string ##fifo->u8vector
    vector-any vector-every vector-fold vector-fold-right vector-cumulate vector-swap!
    vector-unfold vector-unfold-right)
  (import (scheme base) (only (srfi 132) vector-sort!)
          (only (srfi 133) vector-any vector-every vector-fold vector-fold-right vector-cumulate vector-swap!
                vector-unfold vector-unfold-right))
  (import-python "schemecu.scheme.builtins.subvectors")
  (begin
    ;; Unlike SRFI 132's, it keeps what is outside the range.
    (define (vector-sort less? vector . range)
      (let ((copy (vector-copy vector)))
        (apply vector-sort! less? copy range)
        copy))

    ;; Gambit's queue of chunks is a pair whose cdr lists them. Programs that gather text build it by hand.
    (define (##fifo->string fifo start end) (substring (append-strings (cdr fifo)) start end))
    (define (##fifo->u8vector fifo start end) (subu8vector (append-u8vectors (cdr fifo)) start end))

    (define (vector-inc! vector index #!optional (step 1))
      (let ((sum (+ (vector-ref vector index) step)))
        (vector-set! vector index sum)
        sum))

    (define (vector-cas! vector index new expected)
      (let ((old (vector-ref vector index)))
        (when (eq? old expected) (vector-set! vector index new))
        old))))
