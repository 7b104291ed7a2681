#pragma once

#include "model/items/document.h"

#include <QLabel>

namespace warptally {

/// One line with the gravest warning about the input. It is hidden while there is none.
class HealthBanner : public QLabel
{
    Q_OBJECT

public:
    explicit HealthBanner(const Document &document, QWidget *parent = nullptr);

Q_SIGNALS:
    void detailsRequested();

protected:
    void resizeEvent(QResizeEvent *event) override;

private:
    void refresh();
    void fitText();

    const Document &m_document;
    std::vector<std::string> m_warnings;
    /// What the user has dismissed; other warnings bring the banner back.
    std::vector<std::string> m_dismissed;
};

} // namespace warptally
