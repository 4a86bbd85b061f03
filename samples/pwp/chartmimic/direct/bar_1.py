import matplotlib.pyplot as plt

months = ["Mar", "Apr", "May", "Jun"]
figure, axes = plt.subplots(figsize=(6, 4))
axes.bar(months, [12, 30, 44, 38], color="#2a7f62", label="Swifts")
axes.bar(months, [20, 14, 9, 6], bottom=[12, 30, 44, 38], color="#e0a030", label="Redwings")
axes.set_title("Birds counted at the weir")
axes.set_ylabel("Sightings")
axes.grid(axis="y")
axes.legend(loc="upper left")
plt.savefig("bar_1.pdf", bbox_inches="tight")
