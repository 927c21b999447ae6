#ifndef STARTUP_H
#define STARTUP_H

#include <stdint.h>

/* The board defines this. */
void systick_handler(void);
/* The deepest that the stack has been since reset, interrupts included. */
uint32_t peak_stack_bytes(void);

#endif
