
/* What model_run takes of the stack, without the functions that it calls outside model.o. */
#define MODEL_STACK_BYTES ((size_t)$stack_bytes)

/* The bytes of weights.bin, from weights.c. They are read in place, so they can stay in flash. */
extern const unsigned char model_weights[MODEL_WEIGHTS_BYTES];
