package io.tailrace.jobs.internal.output;

import java.util.function.LongUnaryOperator;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.RowGroup;

/** Corrects a Parquet footer for bytes that have moved within the file. */
final class RowGroupOffsets {
    private RowGroupOffsets() {}

    static void move(RowGroup group, LongUnaryOperator moved) {
        if (group.isSetFile_offset()) {
            group.setFile_offset(moved.applyAsLong(group.getFile_offset()));
        }
        for (ColumnChunk chunk : group.getColumns()) {
            ColumnMetaData pages = chunk.getMeta_data();
            chunk.setFile_offset(moved.applyAsLong(chunk.getFile_offset()));
            pages.setData_page_offset(moved.applyAsLong(pages.getData_page_offset()));
            if (pages.isSetDictionary_page_offset()) {
                pages.setDictionary_page_offset(moved.applyAsLong(pages.getDictionary_page_offset()));
            }
            if (pages.isSetBloom_filter_offset()) {
                pages.setBloom_filter_offset(moved.applyAsLong(pages.getBloom_filter_offset()));
            }
            // Page indexes hold offsets of their own, and readers do without them.
            chunk.unsetOffset_index_offset();
            chunk.unsetOffset_index_length();
            chunk.unsetColumn_index_offset();
            chunk.unsetColumn_index_length();
        }
    }
}
