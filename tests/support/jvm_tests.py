"""Test classes that Maven and Gradle must both report alike, with the outcomes that they should have."""

JUPITER_TESTS = """\
    package shop;
    import static org.junit.jupiter.api.Assertions.*;
    import org.junit.jupiter.api.*;
    import org.junit.jupiter.params.*;
    import org.junit.jupiter.params.provider.*;
    class ShopTest {
        @Test @DisplayName("Adds up") void adds() { assertEquals(3, Shop.total(1, 2)); }
        @Test void setupWizardKeepsName() { java.util.regex.Pattern.compile("("); }
        @Test @Disabled void later() {}
        @ParameterizedTest @ValueSource(ints = {1, 2}) void one(int n) { assertEquals(1, Shop.total(n)); }
        @Nested class Empty {
            @Test void adds() {}
        }
        @Nested class Stocked {
            @BeforeEach void stock() { Shop.total(); }
            @Test void sells() {}
        }
        @Nested class Cleared {
            @AfterEach void clear() { throw new IllegalStateException(); }
            @Test void sells() {}
        }
    }
"""
JUPITER_OUTCOMES = {
    "adds": "failed",
    "setupWizardKeepsName": "failed",
    "later": "skipped",
    "one[1]": "passed",
    "one[2]": "failed",
    "Empty::adds": "passed",
    "Stocked::sells": "error",
    "Cleared::sells": "error",
}
JUPITER_STOPS = """\
    package shop;
    import org.junit.jupiter.api.*;
    import org.junit.jupiter.params.*;
    import org.junit.jupiter.params.provider.*;
    class StopsTest {
        @ParameterizedTest @ValueSource(ints = {1, 2, 3}) void spins(int row) { if (row == 2) Shop.spin(); }
        @Test void passes() {}
    }
"""
JUPITER_STOPS_OUTCOMES = {
    "spins[1]": "passed",
    "spins[2]": "failed",
    "spins[3]": "passed",
    "passes": "passed",
}
JUNIT_4_TESTS = """\
    package shop;
    import org.junit.*;
    public class OldTest {
        @Test public void passes() {}
        @Test public void crashes() { Shop.total(); }
        @Test(expected = IllegalStateException.class) public void expects() {}
        @Test public void quits() { Shop.quit(); }
    }
"""
JUNIT_4_OUTCOMES = {"passes": "passed", "crashes": "failed", "expects": "failed", "quits": "failed"}
TESTNG_TESTS = """\
    package shop;
    import org.testng.annotations.*;
    public class NgTest {
        @DataProvider Object[][] prices() { return new Object[][] {{1}, {2}}; }
        @Test(dataProvider = "prices") public void one(int price) { assert Shop.total(price) == 1; }
        @Test public void halts() { Runtime.getRuntime().halt(3); }
    }
"""
NAMES_NOTHING = "package shop;\nclass NewTest { void discounts() { Shop.discount(); } }"
