"""Every feature through the command and the library, on generated inputs of six shapes. It prints Markdown tables."""

from benchmarks.calls import FEATURES, print_table, seconds_of, timer_for, timing_options
from benchmarks.shapes import SHAPES

WAYS = ("command", "library", "first")
# Where a first run has something to compile or, for a report, fonts to find.
FIRSTS = {("small", "report"), ("small", "fit"), ("large", "predict"), ("tagger", "fit")}


def main() -> None:
    parser = timing_options(__doc__)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES), help="none prints what is kept")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    with timer_for(options) as timer:
        found = {
            (shape, name, way): timer.result(
                SHAPES[shape], name, way, shape in options.shapes and name in options.features and way in options.ways
            )
            for shape in SHAPES
            for name in FEATURES
            for way in WAYS
            if way != "first" or (shape, name) in FIRSTS
        }

    def with_peak(result: dict | None) -> str:
        return seconds_of(result) + (f" ({result['peak']:.1f})" if result and "peak" in result else "")

    for way in WAYS[:2]:
        rows = [[f"`{name}`", *(with_peak(found[shape, name, way]) for shape in SHAPES)] for name in FEATURES]
        print_table([f"The {way}: seconds (GB)", *SHAPES], [row for row in rows if any(row[1:])])
    rows = [
        [f"`{name}`, {shape}", *(seconds_of(found[shape, name, way]) for way in ("first", "command"))]
        for shape, name in sorted(FIRSTS)
    ]
    print_table(["Seconds", "The first run ever", "Later runs"], rows)
    print()
    for shape in SHAPES:
        if "verdict" in (result := found[shape, "diagnose", "library"] or {}):
            print(f"{shape}: {result['verdict']}", *result["columns"])


if __name__ == "__main__":
    main()
