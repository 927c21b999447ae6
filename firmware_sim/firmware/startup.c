/* From reset to main on a Cortex-M. */
#include "startup.h"

#include "semihosting.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)
#define PAINT 0xC5A5C5A5u

/* From cortex_m.ld. */
extern uint32_t data_load[], data_start[], data_end[], bss_end[], stack_limit[], stack_top[];

int main(void);

void reset_handler(void) {
    volatile uint32_t *word, *in_use;
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n\tisb\n\tmov %0, sp" : "=r"(in_use) : : "memory");
    for (word = data_start; word < data_end; word++) *word = data_load[word - data_start];
    for (; word < bss_end; word++) *word = 0;
    for (word = stack_limit; word < in_use; word++) *word = PAINT;
    semihosting_exit(main() ? "main failed" : NULL);
}

uint32_t peak_stack_bytes(void) {
    const uint32_t *word = stack_limit;
    while (*word == PAINT) word++;
    if (word == stack_limit) semihosting_exit("the stack overflowed");
    return (uint32_t)(stack_top - word) * sizeof *word;
}

static void fault_handler(void) { semihosting_exit("the processor faulted"); }

/* The other faults are disabled at reset, and so become hard faults. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void), (*unused[11])(void), (*systick)(void);
} vectors = {stack_top, reset_handler, fault_handler, fault_handler, {0}, systick_handler};
