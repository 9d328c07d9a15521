/* Calls two models while a save of its own ZA is put off. They must save it before they take it. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

__asm__(".arch_extension sme");

typedef int Model(const void *weights, void *arena, void *const *inputs, void *const *outputs);
Model first_run, second_run;

enum { SIDE = 64, ROOM = 1 << 20 }; /* ZA is SIDE by SIDE bytes at 512 bits. */
static _Alignas(64) uint8_t weights[ROOM], arena[ROOM], x[ROOM], y[ROOM];
static _Alignas(64) uint8_t kept[SIDE][SIDE], saved[SIDE][SIDE];

static int saves_za(Model *run, const char *path) {
    if (!fread(weights, 1, ROOM, fopen(path, "rb"))) return 0;
    memset(saved, 0, sizeof saved);
    _Alignas(16) uint64_t block[2] = {(uintptr_t)saved, SIDE}, pending;
    __asm__ volatile("smstart za");
    for (int row = 0; row < SIDE; row++) {
        for (int i = 0; i < SIDE; i++) kept[row][i] = 1 + 3 * row + i;
        __asm__ volatile("mov w12, %w0; ldr za[w12, 0], [%1]" ::"r"(row), "r"(kept[row])
                         : "x12", "memory");
    }
    __asm__ volatile("msr tpidr2_el0, %0" ::"r"(block) : "memory");
    int status = run(weights, arena, (void *[]){x}, (void *[]){y});
    __asm__ volatile("mrs %0, tpidr2_el0" : "=r"(pending)::"memory");
    return !status && !pending && !memcmp(saved, kept, sizeof kept);
}

int main(int argc, char **argv) {
    return !(argc == 3 && saves_za(first_run, argv[1]) && saves_za(second_run, argv[2]));
}
