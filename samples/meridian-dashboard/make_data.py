"""Write the synthetic figures to resources/ and to the golden build's copy."""

import json
import math
import random
from pathlib import Path

YEARS = range(1990, 2024)
SEED = 1990

# Name, region, then for 1990: people (millions), tonnes of CO2 a person and GDP a person
# (thousand dollars); then the yearly growth of tonnes a person in 1990 and in 2023.
COUNTRIES = [
    ("Aldermark", "Northreach", 96, 13.5, 34, 0.020, -0.048),
    ("Brennvik", "Northreach", 14, 11.0, 41, 0.005, -0.055),
    ("Corvania", "Northreach", 58, 10.2, 27, 0.010, -0.040),
    ("Dunholt", "Northreach", 27, 8.4, 30, 0.000, -0.035),
    ("Eskeland", "Northreach", 6, 7.1, 38, 0.012, -0.060),
    ("Faloria", "Sunbelt", 71, 1.6, 5, 0.045, 0.006),
    ("Ghazmir", "Sunbelt", 9, 15.8, 29, 0.030, -0.022),
    ("Halcyra", "Sunbelt", 38, 3.3, 9, 0.038, -0.010),
    ("Ismarra", "Sunbelt", 112, 0.9, 3, 0.036, 0.020),
    ("Jorvessa", "Sunbelt", 21, 2.4, 7, 0.020, 0.000),
    ("Kestrana", "Eastern Rim", 214, 2.3, 4, 0.082, -0.026),
    ("Lumeria", "Eastern Rim", 83, 7.6, 24, 0.030, -0.036),
    ("Mirevia", "Eastern Rim", 126, 1.3, 3, 0.062, 0.004),
    ("Norashi", "Eastern Rim", 33, 5.2, 14, 0.050, -0.034),
    ("Orrin Bay", "Eastern Rim", 5, 9.0, 26, 0.022, -0.030),
    ("Pelagora", "Western Isles", 44, 6.5, 19, 0.024, -0.038),
    ("Quillay", "Western Isles", 12, 3.1, 11, 0.030, -0.024),
    ("Rosmarin", "Western Isles", 25, 8.8, 28, 0.008, -0.044),
    ("Selkirra", "Western Isles", 8, 4.4, 16, 0.016, -0.030),
    ("Tamarind Keys", "Western Isles", 4, 2.0, 8, 0.034, -0.012),
]
POPULATION_GROWTH = {
    "Northreach": 0.003,
    "Sunbelt": 0.016,
    "Eastern Rim": 0.008,
    "Western Isles": 0.005,
}
SLUMPS = {2009: 0.955, 2020: 0.94, 2021: 0.985}


def main() -> None:
    """Grow each country from its 1990 values, with a little seeded noise."""
    rng = random.Random(SEED)
    lines = []
    for name, region, people, tonnes, income, early, late in COUNTRIES:
        co2, population, gdp = [], [], []
        for step, year in enumerate(YEARS):
            millions = people * math.exp(POPULATION_GROWTH[region] * step)
            trend = early * step + (late - early) * step**2 / (2 * (len(YEARS) - 1))
            slump = SLUMPS.get(year, 1.0)
            noise = 0.98 + 0.04 * rng.random()
            co2.append(round(millions * tonnes * math.exp(trend) * slump * noise, 1))
            population.append(round(millions, 1))
            gdp.append(round(millions * income * math.exp((0.012 + early / 2) * step) * slump, 1))
        row = {"name": name, "region": region, "co2": co2, "population": population, "gdp": gdp}
        lines.append(f"    {json.dumps(row)}")
    units = {"co2": "million tonnes", "population": "millions", "gdp": "billion dollars"}
    rows = ",\n".join(lines)
    text = (
        '{\n  "note": "Synthetic data. The countries and all figures are invented.",\n'
        f'  "units": {json.dumps(units)},\n'
        f'  "years": {json.dumps(list(YEARS))},\n'
        f'  "countries": [\n{rows}\n  ]\n}}\n'
    )
    for folder in ("resources", "golden_output/data"):
        (Path(__file__).parent / folder / "emissions.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
