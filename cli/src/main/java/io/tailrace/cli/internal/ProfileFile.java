package io.tailrace.cli.internal;

import io.tailrace.cli.internal.html.ProfilePage;
import io.tailrace.profile.Profile;
import java.nio.file.Path;

/** Where a job's profile goes. */
record ProfileFile(Path path) {
    ProfileFile {
        if (!path.toString().matches("(?is).*\\.(json|html)")) {
            throw new IllegalArgumentException("The profile " + path + " must end in .json or .html.");
        }
        var unused = new ReportFile("profile", path);
    }

    void write(Profile profile) {
        new ReportFile("profile", path)
                .write(path.toString().matches("(?is).*\\.json") ? profile.toJson() : ProfilePage.render(profile));
    }
}
