"""Take "lights on" and "lights off", but only in the five seconds after "hey computer"."""

from kws import Microphone, Spotter

WAKE_WORD, COMMANDS, WINDOW_S = "hey computer", ["lights on", "lights off"], 5

spotter = Spotter([WAKE_WORD, *COMMANDS])
spotter.disable(*COMMANDS)
open_until = 0.0
with Microphone() as microphone:
    for detections in microphone.detections_by_block(spotter):
        for detection in detections:
            if detection.keyword == WAKE_WORD:
                print("yes?", flush=True)
                spotter.enable(*COMMANDS)
                open_until = detection.end + WINDOW_S
            else:
                print(f"ok, {detection.keyword}", flush=True)
        if microphone.time > open_until:
            spotter.disable(*COMMANDS)
