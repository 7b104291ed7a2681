#include "tests/capture/harness.h"
#include "tests/support/test_main.h"

#include <QTest>

using namespace harness;

class TestDoctor : public QObject
{
    Q_OBJECT

private slots:
    void namesTheCause_data()
    {
        QTest::addColumn<QString>("variable");
        QTest::addColumn<int>("exitStatus");
        QTest::addColumn<QString>("line");
        QTest::newRow("working") << "FAKE_CUPTI_QUIRK=" << 0
                                 << "Capture ok recorded all 32 kernels, 4 copies and 2 memsets";
        QTest::newRow("no GPU") << "FAKE_CUPTI_QUIRK=no-gpu" << 1 << "Driver FAILED the NVIDIA driver finds no GPU";
        QTest::newRow("lost records") << "FAKE_CUPTI_QUIRK=no-copies" << 1
                                      << "but 32 kernels, 0 copies and 2 memsets were recorded";
        QTest::newRow("old driver") << "FAKE_CUPTI_QUIRK=old-driver" << 1 << "Capture FAILED";
        QTest::newRow("no CUPTI") << "WARPTALLY_CUPTI=/nonexistent.so" << 1
                                  << "CUPTI FAILED no CUPTI at WARPTALLY_CUPTI";
        QTest::newRow("no sockets") << "WARPTALLY_DIR=/dev/null/sockets" << 1 << "Sockets FAILED";
    }

    void namesTheCause()
    {
        QFETCH(QString, variable);
        QFETCH(int, exitStatus);
        QFETCH(QString, line);
        const Sandbox sandbox;
        Command doctor({"doctor"}, {"WARPTALLY_CUPTI=libcupti.so.13", variable});
        QCOMPARE(doctor.finish(), exitStatus);
        const QString output = doctor.readAll().simplified();
        QVERIFY2(output.contains(line), qPrintable(output));
    }
};

WARPTALLY_REGISTER_TEST(TestDoctor)
#include "tst_doctor.moc"
