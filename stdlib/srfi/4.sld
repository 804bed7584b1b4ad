;;; SRFI 4, numeric vectors, with the most used procedures of SRFI 160.
(define-library (srfi 4)
  (export
    s8vector s8vector? make-s8vector s8vector-length s8vector-ref s8vector-set! s8vector->list
    list->s8vector s8vector->vector vector->s8vector s8vector-append s8vector-concatenate s8vector-copy
    s8vector-copy! s8vector-empty? s8vector-fill! s8vector-reverse! s8vector-reverse-copy s8vector-swap!
    s8vector= s8vector-any s8vector-count s8vector-cumulate s8vector-every s8vector-filter s8vector-fold
    s8vector-fold-right s8vector-for-each s8vector-index s8vector-map s8vector-map! s8vector-remove
    s8vector-unfold

    s16vector s16vector? make-s16vector s16vector-length s16vector-ref s16vector-set! s16vector->list
    list->s16vector s16vector->vector vector->s16vector s16vector-append s16vector-concatenate
    s16vector-copy s16vector-copy! s16vector-empty? s16vector-fill! s16vector-reverse!
    s16vector-reverse-copy s16vector-swap! s16vector= s16vector-any s16vector-count s16vector-cumulate
    s16vector-every s16vector-filter s16vector-fold s16vector-fold-right s16vector-for-each
    s16vector-index s16vector-map s16vector-map! s16vector-remove s16vector-unfold

    s32vector s32vector? make-s32vector s32vector-length s32vector-ref s32vector-set! s32vector->list
    list->s32vector s32vector->vector vector->s32vector s32vector-append s32vector-concatenate
    s32vector-copy s32vector-copy! s32vector-empty? s32vector-fill! s32vector-reverse!
    s32vector-reverse-copy s32vector-swap! s32vector= s32vector-any s32vector-count s32vector-cumulate
    s32vector-every s32vector-filter s32vector-fold s32vector-fold-right s32vector-for-each
    s32vector-index s32vector-map s32vector-map! s32vector-remove s32vector-unfold

    s64vector s64vector? make-s64vector s64vector-length s64vector-ref s64vector-set! s64vector->list
    list->s64vector s64vector->vector vector->s64vector s64vector-append s64vector-concatenate
    s64vector-copy s64vector-copy! s64vector-empty? s64vector-fill! s64vector-reverse!
    s64vector-reverse-copy s64vector-swap! s64vector= s64vector-any s64vector-count s64vector-cumulate
    s64vector-every s64vector-filter s64vector-fold s64vector-fold-right s64vector-for-each
    s64vector-index s64vector-map s64vector-map! s64vector-remove s64vector-unfold

    u8vector u8vector? make-u8vector u8vector-length u8vector-ref u8vector-set! u8vector->list
    list->u8vector u8vector->vector vector->u8vector u8vector-append u8vector-concatenate u8vector-copy
    u8vector-copy! u8vector-empty? u8vector-fill! u8vector-reverse! u8vector-reverse-copy u8vector-swap!
    u8vector= u8vector-any u8vector-count u8vector-cumulate u8vector-every u8vector-filter u8vector-fold
    u8vector-fold-right u8vector-for-each u8vector-index u8vector-map u8vector-map! u8vector-remove
    u8vector-unfold

    u16vector u16vector? make-u16vector u16vector-length u16vector-ref u16vector-set! u16vector->list
    list->u16vector u16vector->vector vector->u16vector u16vector-append u16vector-concatenate
    u16vector-copy u16vector-copy! u16vector-empty? u16vector-fill! u16vector-reverse!
    u16vector-reverse-copy u16vector-swap! u16vector= u16vector-any u16vector-count u16vector-cumulate
    u16vector-every u16vector-filter u16vector-fold u16vector-fold-right u16vector-for-each
    u16vector-index u16vector-map u16vector-map! u16vector-remove u16vector-unfold

    u32vector u32vector? make-u32vector u32vector-length u32vector-ref u32vector-set! u32vector->list
    list->u32vector u32vector->vector vector->u32vector u32vector-append u32vector-concatenate
    u32vector-copy u32vector-copy! u32vector-empty? u32vector-fill! u32vector-reverse!
    u32vector-reverse-copy u32vector-swap! u32vector= u32vector-any u32vector-count u32vector-cumulate
    u32vector-every u32vector-filter u32vector-fold u32vector-fold-right u32vector-for-each
    u32vector-index u32vector-map u32vector-map! u32vector-remove u32vector-unfold

    u64vector u64vector? make-u64vector u64vector-length u64vector-ref u64vector-set! u64vector->list
    list->u64vector u64vector->vector vector->u64vector u64vector-append u64vector-concatenate
    u64vector-copy u64vector-copy! u64vector-empty? u64vector-fill! u64vector-reverse!
    u64vector-reverse-copy u64vector-swap! u64vector= u64vector-any u64vector-count u64vector-cumulate
    u64vector-every u64vector-filter u64vector-fold u64vector-fold-right u64vector-for-each
    u64vector-index u64vector-map u64vector-map! u64vector-remove u64vector-unfold

    f32vector f32vector? make-f32vector f32vector-length f32vector-ref f32vector-set! f32vector->list
    list->f32vector f32vector->vector vector->f32vector f32vector-append f32vector-concatenate
    f32vector-copy f32vector-copy! f32vector-empty? f32vector-fill! f32vector-reverse!
    f32vector-reverse-copy f32vector-swap! f32vector= f32vector-any f32vector-count f32vector-cumulate
    f32vector-every f32vector-filter f32vector-fold f32vector-fold-right f32vector-for-each
    f32vector-index f32vector-map f32vector-map! f32vector-remove f32vector-unfold

    f64vector f64vector? make-f64vector f64vector-length f64vector-ref f64vector-set! f64vector->list
    list->f64vector f64vector->vector vector->f64vector f64vector-append f64vector-concatenate
    f64vector-copy f64vector-copy! f64vector-empty? f64vector-fill! f64vector-reverse!
    f64vector-reverse-copy f64vector-swap! f64vector= f64vector-any f64vector-count f64vector-cumulate
    f64vector-every f64vector-filter f64vector-fold f64vector-fold-right f64vector-for-each
    f64vector-index f64vector-map f64vector-map! f64vector-remove f64vector-unfold

    bytevector-fill!)
  (include-library-declarations "4/procedures.scm")
  (begin (define-procedures-for s8 s16 s32 s64 u8 u16 u32 u64 f32 f64)))
