"""Print a line whenever the microphone hears "hey computer"."""

from kws import Microphone, Spotter

with Microphone() as microphone:
    for detection in microphone.detections(Spotter(["hey computer"])):
        print(f"{detection.time:.1f} s: {detection.keyword}", flush=True)
