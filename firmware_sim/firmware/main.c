/* The application: listen, and report what was heard and what it cost. */
#include "board.h"

static kws_state state;

static void report_detection(const kws_detection *detection, void *context) {
    (void)context;
    board_write(DETECTIONS, detection, sizeof *detection);
}

static void report_scores(void) {
    static float scores[KWS_PHRASES];
    for (int phrase = 0; phrase < KWS_PHRASES; phrase++) scores[phrase] = kws_score(&state, phrase);
    board_write(SCORES, scores, sizeof scores);
}

int main(void) {
    size_t count, in_step = 0;
    kws_init(&state);
    board_start();
    do {
        const int16_t *samples;
        count = board_listen(&samples);
        uint32_t before = board_ticks();
        kws_process(&state, samples, count, report_detection, NULL);
        uint32_t ticks = board_ticks() - before;
        if (count == BOARD_BLOCK_SAMPLES) board_write(TICKS, &ticks, sizeof ticks);
        in_step += count;
        if (in_step == KWS_STEP_SAMPLES) {
            in_step = 0;
            report_scores();
        }
    } while (count == BOARD_BLOCK_SAMPLES);
    kws_flush(&state, report_detection, NULL);
    board_stop();
    return 0;
}
