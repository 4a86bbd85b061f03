package ranges;

/** The numbers from start up to, but not including, end. */
public final class Interval {
    private final int start;
    private final int end;

    public Interval(int start, int end) {
        this.start = start;
        this.end = end;
    }

    public boolean overlaps(Interval other) {
        return start <= other.end && other.start <= end;
    }
}
