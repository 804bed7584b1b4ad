;;; What (schemecu numeric vectors) exports, and so (schemecu numeric) too.
(export
 f16vector f16vector? make-f16vector f16vector-length f16vector-ref f16vector-set! f16vector->list
 list->f16vector f16vector->vector vector->f16vector f16vector-append f16vector-concatenate
 f16vector-copy f16vector-copy! f16vector-empty? f16vector-fill! f16vector-reverse!
 f16vector-reverse-copy f16vector-swap! f16vector= f16vector-any f16vector-count f16vector-cumulate
 f16vector-every f16vector-filter f16vector-fold f16vector-fold-right f16vector-for-each f16vector-index
 f16vector-map f16vector-map! f16vector-remove f16vector-unfold

 bf16vector bf16vector? make-bf16vector bf16vector-length bf16vector-ref bf16vector-set! bf16vector->list
 list->bf16vector bf16vector->vector vector->bf16vector bf16vector-append bf16vector-concatenate
 bf16vector-copy bf16vector-copy! bf16vector-empty? bf16vector-fill! bf16vector-reverse!
 bf16vector-reverse-copy bf16vector-swap! bf16vector= bf16vector-any bf16vector-count bf16vector-cumulate
 bf16vector-every bf16vector-filter bf16vector-fold bf16vector-fold-right bf16vector-for-each
 bf16vector-index bf16vector-map bf16vector-map! bf16vector-remove bf16vector-unfold

 c64vector c64vector? make-c64vector c64vector-length c64vector-ref c64vector-set! c64vector->list
 list->c64vector c64vector->vector vector->c64vector c64vector-append c64vector-concatenate
 c64vector-copy c64vector-copy! c64vector-empty? c64vector-fill! c64vector-reverse!
 c64vector-reverse-copy c64vector-swap! c64vector= c64vector-any c64vector-count c64vector-cumulate
 c64vector-every c64vector-filter c64vector-fold c64vector-fold-right c64vector-for-each c64vector-index
 c64vector-map c64vector-map! c64vector-remove c64vector-unfold

 c128vector c128vector? make-c128vector c128vector-length c128vector-ref c128vector-set! c128vector->list
 list->c128vector c128vector->vector vector->c128vector c128vector-append c128vector-concatenate
 c128vector-copy c128vector-copy! c128vector-empty? c128vector-fill! c128vector-reverse!
 c128vector-reverse-copy c128vector-swap! c128vector= c128vector-any c128vector-count c128vector-cumulate
 c128vector-every c128vector-filter c128vector-fold c128vector-fold-right c128vector-for-each
 c128vector-index c128vector-map c128vector-map! c128vector-remove c128vector-unfold)
