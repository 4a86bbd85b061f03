import matplotlib.pyplot as plt

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5))
left.plot([0, 1, 2, 3, 4], [20, 55, 78, 90, 96], color="#c0392b", marker="o")
left.set_title("Kettle")
left.set_xlabel("Minutes")
right.pie([5, 3, 2], labels=["Black", "Green", "Mint"], colors=["#6b4226", "#7fb069", "#a8e0d1"])
right.set_title("Cups poured")
plt.tight_layout()
plt.savefig("multidiff_1.pdf", bbox_inches="tight")
