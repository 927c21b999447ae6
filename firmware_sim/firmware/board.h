/* What the firmware needs of a board: audio in, and somewhere to report. */
#ifndef BOARD_H
#define BOARD_H

#include "kws.h"

#define BOARD_BLOCK_SAMPLES KWS_HOP_SAMPLES
#define BOARD_AUDIO_FILE "audio"

/* Each is a file of 32-bit values in the working directory. */
typedef enum { DETECTIONS, SCORES, TICKS, FACTS, REPORTS } board_report;
#define BOARD_REPORT_FILES {"detections", "scores", "ticks", "facts"}

void board_start(void);
/* Wait for the next block, which lasts until the next call. Only the last one is short. */
size_t board_listen(const int16_t **samples);
/* A clock that wraps. In the emulator it keeps pace with the instructions run. */
uint32_t board_ticks(void);
void board_write(board_report report, const void *data, size_t bytes);
void board_stop(void);

#endif
