/* An emulated Cortex-M board. SysTick stands in for an I2S DMA interrupt: at the pace of the
 * audio it hands over one half of a double buffer, while the application works on the other. */
#include "board.h"
#include "semihosting.h"
#include "startup.h"

#define SYST_CSR (*(volatile uint32_t *)0xE000E010)
#define SYST_RVR (*(volatile uint32_t *)0xE000E014)
#define SYST_CVR (*(volatile uint32_t *)0xE000E018)
enum { ENABLE = 1, INTERRUPT = 2, PROCESSOR_CLOCK = 4 };

#define BLOCK_TICKS ((uint32_t)((uint64_t)BOARD_CLOCK_HZ * BOARD_BLOCK_SAMPLES / KWS_SAMPLE_RATE))
#define RULER_INSTRUCTIONS 1000000u

static int16_t halves[2][BOARD_BLOCK_SAMPLES];
static volatile size_t counts[2];
static volatile uint32_t filled;
static uint32_t taken;
static int audio, reports[REPORTS];

void systick_handler(void) {
    size_t bytes = semihosting_read(audio, halves[filled & 1], sizeof halves[0]);
    counts[filled & 1] = bytes / sizeof(int16_t);
    filled++;
}

/* SysTick counts down, and interrupts as it reaches 0, a tick before it reloads. */
uint32_t board_ticks(void) {
    uint32_t blocks, left;
    do {
        blocks = filled;
        left = SYST_CVR;
    } while (blocks != filled);
    return blocks * BLOCK_TICKS + (left ? BLOCK_TICKS - left : 0);
}

static void write_fact(uint32_t fact) { board_write(FACTS, &fact, sizeof fact); }

/* Timing a loop of known length tells the harness what a tick is worth. */
static void measure_ruler(void) {
    uint32_t turns = RULER_INSTRUCTIONS / 2, before = board_ticks();
    __asm__ volatile("1: subs %0, #1\n\tbne 1b" : "+r"(turns) : : "cc");
    write_fact(board_ticks() - before);
    write_fact(RULER_INSTRUCTIONS);
}

void board_start(void) {
    static const char *const names[] = BOARD_REPORT_FILES;
    audio = semihosting_open(BOARD_AUDIO_FILE, false);
    for (int i = 0; i < REPORTS; i++) reports[i] = semihosting_open(names[i], true);
    SYST_RVR = BLOCK_TICKS - 1;
    SYST_CVR = 0;
    SYST_CSR = ENABLE | INTERRUPT | PROCESSOR_CLOCK;
    measure_ruler();
}

size_t board_listen(const int16_t **samples) {
    /* A masked interrupt still ends WFI, so none can slip in between the test and the sleep. */
    __asm__ volatile("cpsid i" : : : "memory");
    while (filled == taken) __asm__ volatile("wfi\n\tcpsie i\n\tisb\n\tcpsid i" : : : "memory");
    __asm__ volatile("cpsie i" : : : "memory");
    if (filled - taken > 1) semihosting_exit("audio came faster than it was processed");
    *samples = halves[taken & 1];
    return counts[taken++ & 1];
}

void board_write(board_report report, const void *data, size_t bytes) {
    semihosting_write(reports[report], data, bytes);
}

void board_stop(void) {
    SYST_CSR = 0;
    write_fact(peak_stack_bytes());
}
