package ranges;

/** Version numbers such as 1.4.2. */
public final class Version {
    private Version() {}

    /** Negative if a is older than b, positive if it is newer, and otherwise zero. */
    public static int compare(String a, String b) {
        return a.compareTo(b);
    }
}
