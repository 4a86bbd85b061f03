package ranges;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

public class IntervalTest {
    @Test
    public void crossingIntervalsOverlap() {
        assertTrue(new Interval(1, 5).overlaps(new Interval(4, 9)));
    }

    @Test
    public void distantIntervalsDoNot() {
        assertFalse(new Interval(1, 2).overlaps(new Interval(7, 9)));
    }
}
