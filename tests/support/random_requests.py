"""random_requests.py SEED TRACE: writes block events to TRACE, and prints the true requests as JSON."""

import json
import random
import sys


def life(rng, number):
    """Yields one request's (thread, event, sector, sectors) in order."""
    submitter = 100 + number % 7
    sector, size = 1000 * (number + 1), 8
    yield submitter, "block_getrq", sector, size
    for _ in range(rng.randrange(4)):
        kind = rng.choice(["back", "front", "request", "untraced"])
        if kind == "front":
            sector -= 8
            yield submitter, "block_bio_frontmerge", sector, 8
        elif kind == "back":
            yield submitter, "block_bio_backmerge", sector + size, 8
        else:
            yield submitter, "block_getrq", sector + size, 8
            if kind == "request":
                yield submitter, "block_rq_merge", sector + size, 8
        size += 8
        if kind == "untraced":
            break
    if rng.random() < 0.5:
        yield submitter, "block_rq_insert", sector, size
    yield 9, "block_rq_issue", sector, size
    while size:
        if rng.random() < 0.2:
            yield 9, "block_rq_requeue", sector, size
            yield 9, "block_rq_insert", sector, size
            yield 9, "block_rq_issue", sector, size
        done = rng.choice([size, size, 8])
        yield 9, "block_rq_complete", sector, done
        sector, size = sector + done, size - done


def truth(steps):
    names = [step[2] for step in steps]
    on_device = sum(b[0] - a[0] for a, b in zip(steps, steps[1:])
                    if a[2] in ("block_rq_issue", "block_rq_complete"))
    size = steps[names.index("block_rq_issue")][4]
    return {"tid": steps[0][1], "bytes": 512 * size, "merges": size // 8 - 1,
            "duration_ns": 1000 * (steps[-1][0] - steps[0][0]), "on_device_ns": 1000 * on_device,
            "requeues": names.count("block_rq_requeue"),
            "partial_completions": names.count("block_rq_complete") - 1}


def main():
    rng = random.Random(int(sys.argv[1]))
    waiting = [(life(rng, number), rng.choice(["R", "WS"]), []) for number in range(300)]
    finished, time = [], 0
    with open(sys.argv[2], "w", encoding="ascii") as trace:
        while waiting:
            index = rng.randrange(min(len(waiting), 20))
            events, flags, steps = waiting[index]
            step = next(events, None)
            if not step:
                finished.append(waiting.pop(index)[2])
                continue
            time += rng.randrange(1, 50)
            steps.append((time, *step))
            tid, name, sector, size = step
            middle = {"insert": f"{512 * size} () ", "issue": f"{512 * size} () ", "requeue": "() ",
                      "complete": "() "}.get(name.removeprefix("block_rq_"), "")
            middle = f"{512 * size} () " if name == "block_rq_merge" else middle
            last = "0" if name in ("block_rq_requeue", "block_rq_complete") else "job"
            print(f"job-{tid} [000] 1.{time:06}: {name}: 8,0 {flags} {middle}{sector} + {size} [{last}]",
                  file=trace)
    json.dump([truth(steps) for steps in sorted(finished, key=lambda steps: steps[-1][0])], sys.stdout)


main()
