"""The chart in docs/performance.md."""

import matplotlib

matplotlib.use("svg")
import matplotlib.pyplot as plt

_COLOURS = {"sync": "#4477aa", "async": "#66ccee", "proxy": "#228833"}
_BAR = 0.27


def draw(ratios, path):
    """`ratios` maps each kind of work to the CPU of zai/ divided by that of glm/, by interface."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "glm"})
    figure, axes = plt.subplots(figsize=(8, 0.75 * len(ratios) + 1), layout="constrained")
    for place, (interface, colour) in enumerate(_COLOURS.items()):
        values = [by_interface[interface] for by_interface in ratios.values()]
        rows = [row + (place - 1) * _BAR for row in range(len(ratios))]
        bars = axes.barh(rows, [value - 1 for value in values], _BAR, left=1, color=colour, label=interface)
        axes.bar_label(bars, [f"{value:.1f}×" for value in values], padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("CPU of zai/ divided by CPU of glm/ (simulated host, log scale)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
