/* The forward algorithm over the phrases' lattices. */
#include <math.h>

#include "kws_stages.h"

#define SILENCE 0
#define START (KWS_STATES - 2)
#define ANYTHING (KWS_STATES - 1)

/* Arcs come from their own state, an earlier one or a total: going backwards needs no copy. */
static void advance(const float *events, kws_path *paths) {
    const kws_arc *arc = kws_arcs + KWS_ARCS;
    float total = 0;
    for (int state = START - 1; state >= 0; state--) {
        kws_path sum = {0, 0};
        for (int left = kws_nodes[state].arcs; left; left--) {
            arc--;
            sum.plain += paths[arc->source].plain * events[arc->event];
            sum.faded += paths[arc->source].faded * events[arc->event];
        }
        paths[state] = sum;
        if (state < KWS_UNITS) total += sum.plain;
    }
    /* The ones get a state of zeros going, and are negligible afterwards. */
    paths[ANYTHING].plain = paths[ANYTHING].faded = total + 1;
    paths[START].plain = paths[START].faded =
        KWS_MID_SPEECH * total + (1 - KWS_MID_SPEECH) * paths[SILENCE].plain + 1;
}

static float possible(float probability) {
    return probability > KWS_IMPOSSIBLE ? probability : KWS_IMPOSSIBLE;
}

static float score_of(const kws_phrase *phrase, float probability) {
    return phrase->scale * (logf(probability) - KWS_LOG_CERTAIN) + phrase->offset;
}

void kws_search_step(const float *events, kws_path *paths, kws_path *scores) {
    for (int i = 0; i < KWS_OUTPUTS_PER_STEP; i++) {
        advance(events + i * KWS_EVENTS_PER_OUTPUT, paths);
    }
    float gain = 1 / paths[ANYTHING].plain;
    for (int state = 0; state < KWS_STATES; state++) {
        const kws_path *decay = &kws_decays[kws_nodes[state].decay];
        paths[state].plain = possible(paths[state].plain * (gain * decay->plain));
        paths[state].faded = possible(paths[state].faded * (gain * decay->faded));
    }
    const uint16_t *final = kws_finals;
    for (int k = 0; k < KWS_SEARCHED; k++) {
        kws_path sum = {0, 0};
        for (int left = kws_phrases[k].finals; left; left--, final++) {
            sum.plain += paths[*final].plain;
            sum.faded += paths[*final].faded;
        }
        scores[k].plain = score_of(&kws_phrases[k], sum.plain);
        scores[k].faded = score_of(&kws_phrases[k], sum.faded);
    }
}
