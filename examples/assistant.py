"""A voice assistant's loop. This one answers by playing back what followed "hey computer"."""

import sounddevice

from kws import Microphone, Spotter

with Microphone() as microphone:
    for detection in microphone.detections(Spotter(["hey computer"])):
        request = microphone.record(3.0, after=detection)
        print(f"you said {len(request) / microphone.sample_rate:.1f} s of something", flush=True)
        # Muted, the assistant cannot wake itself.
        with microphone.muted():
            sounddevice.play(request, microphone.sample_rate, blocking=True)
        print("listening again", flush=True)
