// Keyword spotting in a browser or in Node, with a file from `kws export onnx -k PHRASE`.
//
//   const spotter = await Spotter.create(ort, bytes);  // onnxruntime-web, and a Uint8Array
//   for (const found of await spotter.process(samples)) console.log(found.keyword);

const FORMAT_VERSION = 1;

export class Spotter {
  static async create(ort, bytes) {
    const { kws, kws_frozen } = readMetadata(bytes);
    if (!kws_frozen) throw new Error("the model has no phrases built in; export it with -k");
    const description = JSON.parse(kws);
    if (description.format_version > FORMAT_VERSION) throw new Error("a newer kws wrote the model");
    const session = await ort.InferenceSession.create(bytes);
    return new Spotter(ort, session, description, JSON.parse(kws_frozen));
  }

  constructor(ort, session, description, rule) {
    Object.assign(this, { ort, session, rule, delay: description.delay_s });
    const { sample_rate, hop_samples, frames_per_step } = description.front_end;
    this.sampleRate = sample_rate;
    this.block = new Float32Array(hop_samples * frames_per_step);
    this.reset();
  }

  reset() {
    this.filled = this.steps = 0;
    this.firing = new Firing(this.rule);
    this.state = {};
    for (const [name, shape] of Object.entries(this.rule.state)) {
      const zeros = new Float32Array(shape.reduce((a, b) => a * b));
      this.state[name] = new this.ort.Tensor("float32", zeros, shape);
    }
  }

  // Any number of mono samples in [-1, 1] at `sampleRate`. Await each call before the next.
  async process(samples, lastSample = Infinity) {
    const found = [];
    for (const sample of samples) {
      this.block[this.filled++] = sample;
      if (this.filled < this.block.length) continue;
      found.push(...this.#report(await this.#step(), lastSample));
    }
    return found;
  }

  // The stream has ended: return the detections still pending, and start afresh.
  async flush() {
    const lastSample = this.steps * this.block.length + this.filled;
    const silence = new Float32Array(Math.round(this.rule.flush_s * this.sampleRate));
    const found = await this.process(silence, lastSample);
    found.push(...this.#report(this.firing.settle(Infinity), lastSample));
    this.reset();
    return found;
  }

  async #step() {
    const samples = new this.ort.Tensor("float32", this.block);
    const outputs = await this.session.run({ samples, ...this.state });
    for (const name in this.state) this.state[name] = outputs[`next_${name}`];
    this.filled = 0;
    this.scores = outputs.scores.data.subarray(0, this.rule.phrases.length);
    const faded = outputs.scores.data.subarray(this.rule.phrases.length);
    return this.firing.step(++this.steps, this.scores, faded);
  }

  #report(matches, lastSample) {
    const stepSeconds = this.block.length / this.sampleRate;
    const time = Math.min(this.steps * stepSeconds, lastSample / this.sampleRate);
    const seconds = (steps) => Math.min(Math.max(steps * stepSeconds - this.delay, 0), time);
    return matches
      .filter(({ k }) => !this.rule.phrases[k].ignored)
      .map(({ k, score, start, end }) => ({
        keyword: this.rule.phrases[k].text,
        score: 1 / (1 + Math.exp(-score)),
        start: seconds(start),
        end: seconds(end + 0.5),
        time,
      }));
  }
}

// From scores to matches, as docs/onnx.md describes. Times count steps.
class Firing {
  pending = new Map();
  spokenUntil = -Infinity;

  constructor(rule) {
    this.rule = rule;
  }

  step(now, scores, faded) {
    const { phrases, waits, ageing, fall, plateau_steps, overlap_steps } = this.rule;
    phrases.forEach(({ scale, offset, threshold, merit }, k) => {
      const score = scores[k];
      const start = now - (faded[k] - score) / scale / Math.log(ageing);
      const best = this.pending.get(k)?.score ?? threshold;
      if (score > best && start > this.spokenUntil - overlap_steps) {
        merit += (score - offset) / scale;
        this.pending.set(k, { k, score, merit, start, peak: now, end: now, due: Infinity });
      }
      const match = this.pending.get(k);
      if (match?.due !== Infinity) return;
      const fallen = score < match.score - fall * scale;
      if (!fallen) match.end = now;
      if (fallen || now - match.peak >= plateau_steps) {
        match.due = now + Math.max(0, ...waits.filter(([own]) => own === k).map((row) => row[2]));
      }
    });
    return this.settle(now);
  }

  settle(now) {
    const [fired, standing] = [[], []];
    for (const match of [...this.pending.values()].sort((a, b) => b.merit - a.merit)) {
      const overlaps = ({ start, end }) =>
        Math.min(end, match.end) - Math.max(start, match.start) > this.rule.overlap_steps ||
        Math.abs(end - match.end) <= 1;
      if (fired.some(overlaps)) {
        this.pending.delete(match.k);
      } else if (match.due <= now && !standing.some(overlaps)) {
        this.pending.delete(match.k);
        this.spokenUntil = Math.max(this.spokenUntil, match.end);
        fired.push(match);
      } else {
        standing.push(match);
      }
    }
    return fired.sort((a, b) => a.end - b.end);
  }
}

// onnxruntime-web does not show a model's metadata, which is field 14 of ONNX's ModelProto.
function readMetadata(bytes) {
  const decoder = new TextDecoder();
  const entries = [...protobufFields(bytes)].filter(([number]) => number === 14);
  return Object.fromEntries(
    entries.map(([, entry]) => [...protobufFields(entry)].map(([, text]) => decoder.decode(text))),
  );
}

// The number and bytes of each field that has a length. The rest of a ModelProto is integers.
function* protobufFields(bytes) {
  let at = 0;
  const integer = () => {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      value += (bytes[at] & 127) * weight;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const [tag, length] = [integer(), integer()];
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += length))];
  }
}
