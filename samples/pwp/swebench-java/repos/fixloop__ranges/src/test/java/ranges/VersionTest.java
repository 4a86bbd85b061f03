package ranges;

import static org.junit.Assert.assertTrue;

import org.junit.Test;

public class VersionTest {
    @Test
    public void laterMinorIsNewer() {
        assertTrue(Version.compare("1.4", "1.2") > 0);
    }
}
