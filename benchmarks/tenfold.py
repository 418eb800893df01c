"""What ten times the rows cost in every command. The target is at most eleven times the time."""

from dataclasses import replace

from benchmarks.calls import FEATURES, print_table, seconds_of, timer_for, timing_options
from benchmarks.shapes import SHAPES


def main() -> None:
    parser = timing_options(__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="large")
    parser.add_argument("--rows", type=int, help="of the larger input; by default the shape's own")
    options = parser.parse_args()
    large = replace(SHAPES[options.shape], rows=options.rows or SHAPES[options.shape].rows)
    shapes, rows = (replace(large, rows=large.rows // 10), large), []
    with timer_for(options) as timer:
        for name in filter(lambda name: FEATURES[name].command, options.features):
            few, many = (timer.result(shape, name, "command") for shape in shapes)
            times = f"{many['seconds'] / few['seconds']:.1f}" if "over" not in few | many else ""
            rows.append([f"`{name}`", seconds_of(few), seconds_of(many), times])
    print_table(["Seconds", *(f"{shape.rows:,} rows" for shape in shapes), "Times"], rows)


if __name__ == "__main__":
    main()
