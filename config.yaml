# The Home Assistant add-on. Its image is built from the folder that holds this file and from
# nothing else, so this file and the Dockerfile lie at the top, beside the source.
name: kws
slug: kws
version: 0.4.2
description: Wake words from typed phrases
arch:
  - aarch64
  - amd64
discovery:
  - wyoming
map:
  - share:ro
ports:
  10400/tcp: null
ports_description:
  10400/tcp: Wyoming, for satellites that connect directly. Home Assistant does not need it.
options:
  phrases:
    - hey computer
  keyword_files: []
  false_alarms_per_hour: 0.5
schema:
  phrases:
    - str
  keyword_files:
    - str
  false_alarms_per_hour: float(0.0001,10000)
  model: str?
