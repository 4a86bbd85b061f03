import matplotlib.pyplot as plt

days = ["Thu", "Fri", "Sat"]
rye, spelt = [18, 25, 40], [6, 10, 22]
figure, axes = plt.subplots(figsize=(6, 4))
axes.bar(days, rye, color="#2a7f62", label="Rye")
axes.bar(days, spelt, bottom=rye, color="#e0a030", label="Spelt")
axes.set_title("Loaves sold")
axes.set_ylabel("Loaves")
axes.grid(axis="y")
axes.legend(loc="upper left")
plt.savefig("bar_1.pdf", bbox_inches="tight")
