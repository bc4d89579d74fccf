package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputFolderTest {
    @TempDir
    Path folder;

    private Path input;
    private Path out;

    @BeforeEach
    void makeInput() throws IOException {
        input = Files.writeString(folder.resolve("in.csv"), "k\n1\n2\nthree\n");
        out = folder.resolve("out");
    }

    private Outcome shuffle(int files, Object... flags) {
        return tailrace("shuffle", input, "--by", "k", "--partitions", files, "--out", out, List.of(flags));
    }

    @Test
    void anEarlierResultIsReplacedOnlyWithOverwriteAndOnlyByAWholeOne() throws IOException {
        shuffle(3).succeeds();
        shuffle(1).isRefused("not empty", "--overwrite");
        shuffle(1, "--overwrite", "--types", "k=INTEGER").isRefused("'three'");
        assertThat(Duck.parts(out)).hasSize(3);
        shuffle(1, "--overwrite").succeeds();
        assertThat(Duck.names(out)).containsExactly("_SUCCESS", "part-00000.csv");
        assertThat(Duck.names(folder)).containsExactly("in.csv", "out");
    }

    @Test
    void overwriteDeletesNothingButAResult() throws IOException {
        shuffle(1).succeeds();
        Path thesis = Files.writeString(out.resolve("thesis.txt"), "mine");
        shuffle(1, "--overwrite").isRefused("thesis.txt");
        assertThat(thesis).hasContent("mine");
    }

    @Test
    void aFolderThatHoldsTheInputIsRefusedByAnyName() throws IOException {
        shuffle(1).succeeds();
        Path link = Files.createSymbolicLink(folder.resolve("link"), out);
        tailrace("shuffle", out, "--partitions", 1, "--out", link, "--overwrite")
                .isRefused("holds the input");
        tailrace("shuffle", input, "--partitions", 1, "--out", input).isRefused("in.csv");
        assertThat(Duck.parts(out)).hasSize(1);
    }

    @Test
    void aLinkToAnEmptyFolderStaysALink() throws IOException {
        Path real = Files.createDirectory(folder.resolve("real"));
        Files.createSymbolicLink(out, real);
        shuffle(2).succeeds();
        assertThat(out).isSymbolicLink();
        assertThat(Duck.parts(real)).hasSize(2);
    }

    @Test
    void namesStayText() throws IOException {
        Path odd = Files.createDirectory(folder.resolve("it's [a] \"b\" * {c} %s"));
        Files.writeString(
                odd.resolve("x*.csv"), "\"a\"\"); DROP TABLE t; --\",\"größe, 大\",select,,*\n2,b,c,d,e\n1,f,g,h,i\n");
        Files.writeString(odd.resolve("xy.csv"), "other\n1\n");
        for (String format : List.of("csv", "parquet")) {
            Path result = odd.resolve("'out' [" + format + "]");
            tailrace(
                            "sort",
                            odd.resolve("x*.csv"),
                            "--by",
                            "a\"); DROP TABLE t; --,\"größe, 大\":desc,*",
                            "--workers",
                            2,
                            "--partitions",
                            2,
                            "--format",
                            format,
                            "--out",
                            result)
                    .succeeds();
            tailrace("sort", result, "--by", "select", "--format", "csv", "--out", out, "--overwrite")
                    .succeeds();
            assertThat(out.resolve("part-00000.csv"))
                    .content(UTF_8)
                    .startsWith("\"a\"\"); DROP TABLE t; --\",\"größe, 大\",select,")
                    .endsWith(",*\n2,b,c,d,e\n1,f,g,h,i\n");
        }
    }
}
