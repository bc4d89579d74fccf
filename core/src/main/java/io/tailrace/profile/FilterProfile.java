package io.tailrace.profile;

/**
 * What one runtime filter did to one exchange. A row that meets it at a sink and again at a source counts twice.
 *
 * @param name the filter's name
 * @param exchange the exchange's name
 * @param rowsChecked rows that were tested
 * @param rowsDropped those of them that were removed
 * @param rowsUnchecked rows that passed untested, because the filter had not arrived or was suspended for passing most
 *     rows
 */
public record FilterProfile(String name, String exchange, long rowsChecked, long rowsDropped, long rowsUnchecked) {
    FilterProfile plus(FilterProfile other) {
        return new FilterProfile(
                name,
                exchange,
                rowsChecked + other.rowsChecked,
                rowsDropped + other.rowsDropped,
                rowsUnchecked + other.rowsUnchecked);
    }
}
