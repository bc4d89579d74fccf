package io.tailrace.internal.error;

/** Finds misspellings, for "did you mean". Commons Text has this too, but would be a dependency for one method. */
public final class EditDistance {
    private EditDistance() {}

    /** The fewest insertions, deletions, substitutions and swaps of neighbours between two words, ignoring case. */
    public static int between(String from, String to) {
        int[][] edits = new int[from.length() + 1][to.length() + 1];
        for (int i = 0; i <= from.length(); i++) {
            for (int j = 0; j <= to.length(); j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int substituted = edits[i - 1][j - 1] + (from.regionMatches(true, i - 1, to, j - 1, 1) ? 0 : 1);
                edits[i][j] = Math.min(substituted, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
                if (from.regionMatches(true, i - 1, to, j - 2, 1) && from.regionMatches(true, i - 2, to, j - 1, 1)) {
                    edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
                }
            }
        }
        return edits[from.length()][to.length()];
    }
}
