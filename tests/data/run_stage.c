/* Runs one native stage on threads, as the JIT would: run_stage THREADS ARRAY...
 *
 * The arrays are files: the four of a job, the state, then the slots. Each is written back.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tasks.h"

/* As much of NumPy's and CPython's objects as the scheduler reads. */
typedef struct { char head[ELEMENTS_OFFSET]; char *elements; size_t size; } Array;
typedef struct { char head[ITEMS_OFFSET]; Array *items[]; } Tuple;
enum { PHASES = 1, STATE = 4, FIRST_SLOT = 5, MOST_THREADS = 16 };

int64_t locate(Tuple *job, Tuple *slots, Array *state);
int64_t take_part(Tuple *job, Array *state, void *clock, int64_t thread);

static Tuple *job;

/* It ends where a forbidden page begins, so that a tail which goes too far is fatal. */
static Array *load(const char *path) {
    Array *array = malloc(sizeof *array);
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    array->size = ftell(file);
    rewind(file);
    size_t page = getpagesize(), room = (array->size / page + 1) * page;
    char *start = mmap(NULL, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, room, PROT_READ | PROT_WRITE);
    array->elements = start + room - array->size;
    if (fread(array->elements, 1, array->size, file) != array->size) abort();
    fclose(file);
    return array;
}

static void *work(void *thread) {
    take_part(job, job->items[STATE], NULL, (intptr_t)thread);
    return NULL;
}

int main(int argc, char **argv) {
    int threads = atoi(argv[1]), count = argc - 2;
    job = malloc(sizeof *job + count * sizeof(Array *));
    Tuple *slots = malloc(sizeof *slots + count * sizeof(Array *));
    for (int i = 0; i < count; i++) job->items[i] = load(argv[2 + i]);
    for (int i = FIRST_SLOT; i < count; i++) slots->items[i - FIRST_SLOT] = job->items[i];

    intptr_t (*phases)[4] = (void *)job->items[PHASES]->elements;
    for (size_t i = 0; i < job->items[PHASES]->size / sizeof *phases; i++)
        phases[i][0] = (intptr_t)TASKS[phases[i][0]];
    locate(job, slots, job->items[STATE]);
    pthread_t running[MOST_THREADS];
    for (intptr_t i = 0; i < threads; i++) pthread_create(&running[i], NULL, work, (void *)i);
    for (int i = 0; i < threads; i++) pthread_join(running[i], NULL);

    for (int i = FIRST_SLOT; i < count; i++) {
        FILE *file = fopen(argv[2 + i], "wb");
        fwrite(job->items[i]->elements, 1, job->items[i]->size, file);
        fclose(file);
    }
}
